#include "base/unique_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"

void unique_id(char id[UNIQUE_ID_SIZE])
{
    uint64_t noise[2] = {(uint64_t)clock_nanos(), (uint64_t)getpid()};
    (void)!getrandom(noise, sizeof noise, GRND_NONBLOCK);
    (void)snprintf(id, UNIQUE_ID_SIZE, "%016" PRIx64 "%016" PRIx64, noise[0], noise[1]);
}
