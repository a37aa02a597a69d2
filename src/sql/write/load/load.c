#include "sql/write/load/load.h"

bool load_init(struct load *load, struct write_plan *plan, struct swap *swap, struct waiting *waiting, struct err *err)
{
    *load = (struct load){.plan = plan, .swap = swap, .waiting = waiting};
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
}
