#include "messaging/kafka/client/librdkafka.h"

#include "base/shared_library.h"

struct librdkafka rd;

bool librdkafka_load(struct err *err)
{
#define SYMBOL(name) {"rd_kafka_" #name, offsetof(struct librdkafka, name)},
    static const struct shared_symbol symbols[] = {LIBRDKAFKA_FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"librdkafka.so.1", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &rd};
    return shared_library_load(&library, err);
}
