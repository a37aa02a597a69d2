#include "rules/mask.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "data/value_text.h"

#define REDACTED "***"

enum { DIGEST_SIZE = 32 };

struct masker {
    const struct rule_member *mask;
    struct buf text;
    EVP_MD *sha256;
    EVP_MD_CTX *digest;
    EVP_MAC_CTX *hmac;
};

bool mask_keeps_distinct(const struct rule_member *mask)
{
    return mask->method == MASK_HASH || mask->method == MASK_SHA256;
}

struct field mask_field(const struct rule_member *mask, const struct field *clear)
{
    struct field field = {clear->name, TYPE_TEXT, .flags = clear->flags & FIELD_NOT_NULL};
    if (mask->method == MASK_NULL) {
        field = *clear;
        field.flags &= ~(unsigned)FIELD_NOT_NULL;
    } else if (mask_keeps_distinct(mask)) {
        field.length = (uint64_t)DIGEST_SIZE * 2;
    } else if (mask->method == MASK_REDACT) {
        field.length = strlen(REDACTED);
    } else if (clear->type == TYPE_TEXT && !(clear->flags & FIELD_LOOSE)) {
        field.length = clear->length;
    }
    return field;
}

static bool start_hmac(struct masker *masker)
{
    const char *secret = masker->mask->rule->secret;
    const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)"SHA256", 0),
                                     OSSL_PARAM_construct_end()};
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);
    masker->hmac = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
    EVP_MAC_free(algorithm);
    return masker->hmac && EVP_MAC_init(masker->hmac, (const unsigned char *)secret, strlen(secret), parameters);
}

static bool start_digest(struct masker *masker)
{
    masker->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    masker->digest = EVP_MD_CTX_new();
    return masker->sha256 && masker->digest;
}

struct masker *masker_new(const struct rule_member *mask, struct err *err)
{
    struct masker *masker = calloc(1, sizeof *masker);
    if (!masker) {
        (void)err_no_memory(err);
        return NULL;
    }
    masker->mask = mask;
    if (!mask_keeps_distinct(mask) || (mask->method == MASK_HASH ? start_hmac(masker) : start_digest(masker)))
        return masker;
    masker_free(masker);
    err_record(err, ERR_FATAL, "this machine's OpenSSL does not offer SHA-256");
    return NULL;
}

void masker_free(struct masker *masker)
{
    if (!masker)
        return;
    buf_free(&masker->text);
    EVP_MD_CTX_free(masker->digest);
    EVP_MD_free(masker->sha256);
    EVP_MAC_CTX_free(masker->hmac);
    free(masker);
}

static bool compute_digest(struct masker *masker, struct bytes clear, unsigned char *digest)
{
    size_t size;
    if (masker->hmac)
        return EVP_MAC_init(masker->hmac, NULL, 0, NULL) &&
               EVP_MAC_update(masker->hmac, (const unsigned char *)clear.data, clear.size) &&
               EVP_MAC_final(masker->hmac, digest, &size, DIGEST_SIZE);
    return EVP_DigestInit_ex2(masker->digest, masker->sha256, NULL) &&
           EVP_DigestUpdate(masker->digest, clear.data, clear.size) && EVP_DigestFinal_ex(masker->digest, digest, NULL);
}

static bool hash(struct masker *masker, struct bytes *text, struct arena *arena, struct err *err)
{
    unsigned char digest[DIGEST_SIZE];
    if (!compute_digest(masker, *text, digest))
        return err_set(err, ERR_FATAL, "OpenSSL could not work out a digest");
    buf_clear(&masker->text);
    buf_add_hex(&masker->text, (struct bytes){(const char *)digest, sizeof digest});
    *text = (struct bytes){buf_keep(&masker->text, arena, err), sizeof digest * 2};
    return text->data != NULL;
}

/* A value that is no longer than what may show is hidden whole, since it would otherwise arrive as it is. */
static bool hide_part(const struct rule_member *mask, struct bytes *text, struct arena *arena, struct err *err)
{
    size_t length = utf8_length(*text), shown = length > mask->shown ? mask->shown : 0, stars = length - shown;
    bool first = mask->method == MASK_FIRST;
    size_t cut = utf8_offset(*text, first ? shown : stars), kept = first ? cut : text->size - cut;
    char *out = arena_bytes(arena, kept + stars);
    if (!out)
        return err_no_memory(err);
    memset(out + (first ? kept : 0), '*', stars);
    if (kept > 0)
        memcpy(out + (first ? 0 : stars), text->data + (first ? 0 : cut), kept);
    *text = (struct bytes){out, kept + stars};
    return true;
}

bool masker_apply(struct masker *masker, struct value *value, struct arena *arena, struct err *err)
{
    const struct rule_member *mask = masker->mask;
    if (value->type == TYPE_NULL || mask->method == MASK_NULL) {
        *value = (struct value){.type = TYPE_NULL};
        return true;
    }
    bool hashes = mask_keeps_distinct(mask);
    if (mask->method == MASK_REDACT || (!hashes && value->type == TYPE_BYTES)) {
        *value = (struct value){TYPE_TEXT, {.bytes = bytes_of(REDACTED)}};
        return true;
    }
    struct bytes text = value->as.bytes;
    if (!type_holds_bytes(value->type)) {
        /* The job's formats play no part, so that a hash is the same in every job. */
        buf_clear(&masker->text);
        value_format_canonical(&masker->text, *value);
        if (!buf_ok(&masker->text, err))
            return false;
        text = buf_bytes(&masker->text);
    }
    if (!(hashes ? hash(masker, &text, arena, err) : hide_part(mask, &text, arena, err)))
        return false;
    *value = (struct value){TYPE_TEXT, {.bytes = text}};
    return true;
}
