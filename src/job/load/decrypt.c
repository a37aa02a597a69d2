#include "job/load/decrypt.h"

#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/utf8.h"
#include "codec/base64.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/load/home.h"

#define VERSION_PATH "job.setting.keyVersion"

enum { DES_KEY_SIZE = 24 };

struct cipher {
    struct arena *arena;
    bool missing;  /* The job is only being checked, and this machine lacks the keys. */
    EVP_PKEY *rsa; /* NULL for Triple DES. */
    unsigned char des_key[DES_KEY_SIZE];
};

/* The decoder in DataX also takes the URL alphabet, and skips any other character, such as a key's line breaks. */
static void decode_as_datax(struct bytes text, struct buf *out)
{
    AUTO_BUF digits = {0};
    for (const char *at = text.data; at < text.data + text.size && *at != '='; at++)
        if (*at == '-' || *at == '_')
            buf_add_char(&digits, *at == '-' ? '+' : '/');
        else if (is_word(*at) || *at == '+' || *at == '/')
            buf_add_char(&digits, *at);
    size_t size = 0;
    char *room = buf_reserve(out, digits.size);
    if (room && base64_decode(buf_bytes(&digits), room, &size))
        out->size += size;
}

static bool decrypt_rsa(EVP_PKEY *key, struct bytes sealed, struct buf *plain)
{
    size_t size = (size_t)EVP_PKEY_size(key);
    unsigned char *out = (unsigned char *)buf_reserve(plain, size);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
    bool ok = out && context && EVP_PKEY_decrypt_init(context) > 0 &&
              EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PADDING) > 0 &&
              EVP_PKEY_decrypt(context, out, &size, (const unsigned char *)sealed.data, sealed.size) > 0;
    EVP_PKEY_CTX_free(context);
    if (ok)
        plain->size += size;
    return ok;
}

static bool decrypt_des(const unsigned char *key, struct bytes sealed, struct buf *plain)
{
    unsigned char *out = (unsigned char *)buf_reserve(plain, sealed.size + EVP_MAX_BLOCK_LENGTH);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size = 0, last_size = 0;
    bool ok = out && context && EVP_DecryptInit_ex(context, EVP_des_ede3_ecb(), NULL, key, NULL) &&
              EVP_DecryptUpdate(context, out, &size, (const unsigned char *)sealed.data, (int)sealed.size) &&
              EVP_DecryptFinal_ex(context, out + size, &last_size);
    EVP_CIPHER_CTX_free(context);
    if (ok)
        plain->size += (size_t)size + (size_t)last_size;
    return ok;
}

static bool use_key(struct cipher *cipher, bool rsa, const char *name, const char *key, struct err *err)
{
    if (is_blank(key))
        return err_set(err, ERR_CONFIG, "%s is blank in conf/.secret.properties", name);
    if (!rsa) {
        memset(cipher->des_key, '0', DES_KEY_SIZE);
        memcpy(cipher->des_key, key, strnlen(key, DES_KEY_SIZE));
        return true;
    }
    AUTO_BUF der = {0};
    decode_as_datax(bytes_of(key), &der);
    const unsigned char *at = (const unsigned char *)buf_bytes(&der).data;
    cipher->rsa = d2i_AutoPrivateKey(NULL, &at, (long)der.size);
    return cipher->rsa ||
           err_set(err, ERR_CONFIG, "%s in conf/.secret.properties is not Base64 of a PKCS#8 private key", name);
}

static bool open_cipher(const struct job_input *input, const char *version, struct cipher *cipher, struct err *err)
{
    static const struct {
        const char *version, *key;
        bool rsa;
    } slots[] = {
        {"current.keyVersion", "current.privateKey", true},
        {"last.keyVersion", "last.privateKey", true},
        {"current.service.username", "current.service.password", false},
        {"last.service.username", "last.service.password", false},
    };
    struct json *secrets;
    if (!home_read_secrets(input->home, cipher->arena, &secrets, err))
        return false;
    if (!secrets) {
        if (input->home)
            err_record(err, ERR_CONFIG, "the keys are in %s/conf/.secret.properties, which is missing", input->home);
        else
            err_record(err, ERR_CONFIG, "the keys are in conf/.secret.properties under DataX's home; give --home DIR");
        cipher->missing = input->only_checking;
        if (cipher->missing)
            log_warn(VERSION_PATH ": %s", err->text);
        return cipher->missing;
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const char *known = json_get_string(secrets, slots[i].version);
        if (known && strcmp(known, version) == 0)
            return use_key(cipher, slots[i].rsa, slots[i].key, json_get_string(secrets, slots[i].key), err);
    }
    return err_set(err, ERR_CONFIG, "conf/.secret.properties has no key of version \"%.60s\"", version);
}

static bool decrypt_member(const struct cipher *cipher, struct json *member, const char *path, struct err *err)
{
    if (cipher->missing)
        return true;
    AUTO_BUF sealed = {0};
    AUTO_BUF plain = {0};
    decode_as_datax(member->text, &sealed);
    bool ok = cipher->rsa ? decrypt_rsa(cipher->rsa, buf_bytes(&sealed), &plain)
                          : decrypt_des(cipher->des_key, buf_bytes(&sealed), &plain);
    /* A wrong key sometimes gives good padding, but hardly ever text. */
    if (!ok || !utf8_valid(buf_bytes(&plain)))
        return err_set(err, ERR_CONFIG, "%s.%s: cannot be decrypted with the key that " VERSION_PATH " names", path,
                       member->key.data);
    char *text = buf_keep(&plain, cipher->arena, err);
    if (!text)
        return false;
    member->text = (struct bytes){text, plain.size};
    return secret_add(text) || err_no_memory(err);
}

static bool decrypt_members(void *context, struct json *object, const char *key, const char *path, struct err *err)
{
    (void)key;
    for (size_t i = 0; object->kind == JSON_OBJECT && !path_names_columns(path) && i < object->count; i++) {
        struct json *member = &object->items[i];
        if (member->kind != JSON_STRING || member->key.data[0] != '*' || member->key.data[1] == '*')
            continue;
        if (!decrypt_member(context, member, path, err))
            return false;
        struct bytes name = {member->key.data + 1, member->key.size - 1};
        for (size_t j = 0; j < object->count; j++)
            if (bytes_equal(object->items[j].key, name)) {
                object->items[j].kind = JSON_STRING;
                object->items[j].text = member->text;
                object->items[j].count = 0;
            }
        member->key = name;
    }
    return true;
}

bool decrypt_values(const struct job_input *input, struct json *root, struct arena *arena, struct err *err)
{
    const struct json *version = tree_find(root, VERSION_PATH);
    if (!version || (version->kind != JSON_STRING && version->kind != JSON_NUMBER) || is_blank(version->text.data))
        return true;
    struct cipher cipher = {.arena = arena};
    if (!open_cipher(input, version->text.data, &cipher, err))
        return err_wrap(err, VERSION_PATH);
    bool ok = tree_walk(root, decrypt_members, &cipher, err);
    EVP_PKEY_free(cipher.rsa);
    return ok;
}
