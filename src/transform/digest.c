#include <openssl/evp.h>

#include "transform/step.h"

struct digest_step {
    struct step step;
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
    const char *hex_digits;
};

static bool configure_digest(struct step *step, const char *const *paras, const struct field *field, struct err *err)
{
    (void)field;
    struct digest_step *self = (struct digest_step *)step;
    if (strcasecmp(paras[0], "md5") != 0 && strcasecmp(paras[0], "sha1") != 0)
        return host_refuse(step->host, "paras[0]", err, "expected md5 or sha1, but found \"%.50s\"", paras[0]);
    bool upper = strcasecmp(paras[1], "toUpperCase") == 0;
    if (!upper && strcasecmp(paras[1], "toLowerCase") != 0)
        return host_refuse(step->host, "paras[1]", err, "expected toUpperCase or toLowerCase, but found \"%.50s\"",
                           paras[1]);
    self->hex_digits = upper ? "0123456789ABCDEF" : "0123456789abcdef";
    self->algorithm = EVP_MD_fetch(NULL, paras[0], NULL);
    if (!self->algorithm)
        return err_set(err, ERR_FATAL, "this machine's OpenSSL does not offer %s", paras[0]);
    self->context = EVP_MD_CTX_new();
    return self->context || err_no_memory(err);
}

static bool apply_digest(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct digest_step *self = (struct digest_step *)step;
    struct bytes text;
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!step_text(step, batch, row, &text, err))
        return false;
    if (!EVP_DigestInit_ex2(self->context, self->algorithm, NULL) ||
        !EVP_DigestUpdate(self->context, text.data, text.size) || !EVP_DigestFinal_ex(self->context, digest, &size))
        return err_set(err, ERR_FATAL, "OpenSSL could not work out a digest");
    char *out = step_result(step, batch, row, (size_t)size * 2, err);
    for (unsigned i = 0; out && i < size; i++) {
        *out++ = self->hex_digits[digest[i] >> 4];
        *out++ = self->hex_digits[digest[i] & 15];
    }
    return out != NULL;
}

static void release_digest(struct step *step)
{
    struct digest_step *self = (struct digest_step *)step;
    EVP_MD_CTX_free(self->context);
    EVP_MD_free(self->algorithm);
}

static void *open_digest(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {sizeof(struct digest_step),    2,
                                          "algorithm and letter case",   TYPE_TEXT,
                                          .configure = configure_digest, .apply = apply_digest,
                                          .release = release_digest};
    return step_open(&kind, config, host, schema, err);
}

STEP_OPTIONS(digest_options, "[\"md5\", \"toLowerCase\"]", "md5 or sha1, and toUpperCase or toLowerCase.");

const struct transformer_plugin digest_transformer =
    STEP_PLUGIN("dx_digest", "Replaces a column by the digest of its text.", digest_options, open_digest);
