#include "net/libcurl.h"

#include "base/shared_library.h"

#if HAVE_CURL
static struct libcurl functions;

static bool start(struct err *err)
{
    CURLcode code = functions.global_init(CURL_GLOBAL_DEFAULT);
    return code == CURLE_OK || err_set(err, ERR_FATAL, "cannot start libcurl: %s", functions.easy_strerror(code));
}

const struct libcurl *libcurl_load(struct err *err)
{
#define SYMBOL(name) {"curl_" #name, offsetof(struct libcurl, name)},
    static const struct shared_symbol symbols[] = {LIBCURL_FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};
    static struct shared_library library = {
        .files = files, .symbols = symbols, .functions = &functions, .start = start};
    return shared_library_load(&library, err) ? &functions : NULL;
}
#else
const struct libcurl *libcurl_load(struct err *err)
{
    err_record(err, ERR_CONFIG, "this build lacks libcurl; install its development package and build again");
    return NULL;
}
#endif
