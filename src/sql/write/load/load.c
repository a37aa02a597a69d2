#include "sql/write/load/load.h"

bool load_init(struct load *load, struct write_plan *plan, struct swap *swap, struct err *err)
{
    *load = (struct load){.plan = plan, .swap = swap, .arena_lock = PTHREAD_MUTEX_INITIALIZER};
    load->repeats = repeats_new(plan);
    load->postponed = postponed_new(plan);
    return (load->repeats && load->postponed) || err_no_memory(err);
}

void load_destroy(struct load *load)
{
    if (!load->plan)
        return;
    postponed_free(load->postponed);
    repeats_free(load->repeats);
    pthread_mutex_destroy(&load->arena_lock);
}
