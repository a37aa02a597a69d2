/* libcurl could negotiate by itself, but only as the one identity of the whole process. */
#include "net/kerberos.h"

void kerberos_init(struct kerberos *self, const char *keytab, const char *principal)
{
    self->keytab = is_blank(keytab) ? NULL : keytab;
    self->principal = is_blank(principal) ? NULL : principal;
    unique_id(self->id);
    pthread_mutex_init(&self->lock, NULL);
}

void kerberos_destroy(struct kerberos *self)
{
    pthread_mutex_destroy(&self->lock);
}

#if HAVE_GSSAPI
#include <errno.h>
#include <gssapi/gssapi.h>
#include <gssapi/gssapi_ext.h>
#include <stdio.h>
#include <unistd.h>

#include "base/shared_library.h"
#include "codec/base64.h"

#include "base/unique_id.h"

#define GSS_FUNCTIONS(X) \
    X(import_name)       \
    X(release_name)      \
    X(acquire_cred_from) X(release_cred) X(init_sec_context) X(delete_sec_context) X(release_buffer) X(display_status)

static struct gss {
#define MEMBER(name) __typeof__(gss_##name) *(name);
    GSS_FUNCTIONS(MEMBER)
} gss;

static gss_OID_desc spnego = {6, "\x2B\x06\x01\x05\x05\x02"};
static gss_OID_desc krb5 = {9, "\x2A\x86\x48\x86\xF7\x12\x01\x02\x02"};
static gss_OID_desc principal_name = {10, "\x2A\x86\x48\x86\xF7\x12\x01\x02\x02\x01"};
static gss_OID_desc service_name = {10, "\x2A\x86\x48\x86\xF7\x12\x01\x02\x01\x04"};

static bool load(struct err *err)
{
#define SYMBOL(name) {"gss_" #name, offsetof(struct gss, name)},
    static const struct shared_symbol symbols[] = {GSS_FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"libgssapi_krb5.so.2", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &gss};
    return shared_library_load(&library, err);
}

static bool check(OM_uint32 major, const OM_uint32 *minor, struct err *err)
{
    if (!GSS_ERROR(major))
        return true;
    OM_uint32 ignored, more = 0;
    gss_buffer_desc text = {0};
    (void)gss.display_status(&ignored, *minor ? *minor : major, *minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, GSS_C_NO_OID,
                             &more, &text);
    struct bytes why = text.value ? (struct bytes){text.value, text.length} : bytes_of("no reason is given");
    bool passing = memmem(why.data, why.size, "Cannot contact", strlen("Cannot contact")) != NULL;
    err_record(err, passing ? ERR_TRANSIENT : ERR_FATAL, "%.*s", BYTES_ARGS(why));
    (void)gss.release_buffer(&ignored, &text);
    return false;
}

static bool import(const char *text, gss_OID type, gss_name_t *name, struct err *err)
{
    OM_uint32 minor;
    gss_buffer_desc buffer = {strlen(text), (void *)text};
    return check(gss.import_name(&minor, &buffer, type, name), &minor, err);
}

static bool log_in(const struct kerberos *self, gss_OID mechanism, gss_cred_id_t *credential, struct err *err)
{
    if (self->keytab && access(self->keytab, R_OK) != 0)
        return err_errno(err, errno, "cannot read the keytab %s", self->keytab);
    char cache[sizeof "MEMORY:" + UNIQUE_ID_SIZE];
    (void)snprintf(cache, sizeof cache, "MEMORY:%s", self->id);
    gss_key_value_element_desc places[] = {{"client_keytab", self->keytab}, {"ccache", cache}};
    gss_key_value_set_desc store = {COUNT_OF(places), places};
    gss_OID_set_desc mechanisms = {1, mechanism};
    gss_name_t name = GSS_C_NO_NAME;
    OM_uint32 minor, lifetime;
    bool in = (!self->principal || import(self->principal, &principal_name, &name, err)) &&
              check(gss.acquire_cred_from(&minor, name, GSS_C_INDEFINITE, &mechanisms, GSS_C_INITIATE,
                                          self->keytab ? &store : GSS_C_NO_CRED_STORE, credential, NULL, &lifetime),
                    &minor, err);
    (void)gss.release_name(&minor, &name);
    return in || err_wrap(err, "Kerberos login as %s%s%s", self->principal ? self->principal : "the default principal",
                          self->keytab ? " with " : "", self->keytab ? self->keytab : "");
}

static bool make_token(const struct kerberos *self, gss_OID mechanism, const char *service, struct buf *out,
                       struct err *err)
{
    gss_cred_id_t credential = GSS_C_NO_CREDENTIAL;
    gss_name_t target = GSS_C_NO_NAME;
    gss_ctx_id_t context = GSS_C_NO_CONTEXT;
    gss_buffer_desc token = {0};
    OM_uint32 minor;
    bool made = log_in(self, mechanism, &credential, err) && import(service, &service_name, &target, err);
    if (made) {
        OM_uint32 major = gss.init_sec_context(&minor, credential, &context, target, mechanism, GSS_C_MUTUAL_FLAG, 0,
                                               NULL, GSS_C_NO_BUFFER, NULL, &token, NULL, NULL);
        made = check(major, &minor, err) || err_wrap(err, "Kerberos ticket for %s", service);
    }
    if (made)
        base64_encode(out, (struct bytes){token.value, token.length});
    (void)gss.release_buffer(&minor, &token);
    (void)gss.delete_sec_context(&minor, &context, GSS_C_NO_BUFFER);
    (void)gss.release_name(&minor, &target);
    (void)gss.release_cred(&minor, &credential);
    return made && buf_ok(out, err);
}

bool kerberos_token(struct kerberos *self, struct bytes host_name, struct buf *token, struct err *err)
{
    AUTO_BUF service = {0};
    buf_printf(&service, "HTTP@%.*s", BYTES_ARGS(host_name));
    if (!load(err) || !buf_ok(&service, err))
        return false;
    pthread_mutex_lock(&self->lock);
    bool made = make_token(self, &spnego, buf_text(&service), token, err);
    /* SPNEGO hides the reason for a failure, which plain Kerberos then gives. */
    AUTO_BUF unused = {0};
    if (!made)
        (void)make_token(self, &krb5, buf_text(&service), &unused, err);
    pthread_mutex_unlock(&self->lock);
    return made;
}
#else
bool kerberos_token(struct kerberos *self, struct bytes host_name, struct buf *token, struct err *err)
{
    (void)self, (void)host_name, (void)token;
    return err_set(err, ERR_CONFIG, "this build lacks MIT Kerberos; install its development package and build again");
}
#endif
