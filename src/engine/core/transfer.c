#include "engine/core/transfer.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"

enum { MAX_ATTEMPTS = 12, FIRST_PAUSE_MS = 20, LONGEST_PAUSE_MS = 5000 };

bool transfer_retry(const struct transfer *transfer, int *attempts, struct err *err)
{
    if (err->kind != ERR_TRANSIENT)
        return false;
    *attempts = MIN_OF(*attempts + 1, MAX_ATTEMPTS);
    if (*attempts == MAX_ATTEMPTS && !transfer->endless) {
        err->kind = ERR_FATAL;
        err_prefix(err, "gave up after %d attempts", *attempts);
        /* A server that stays away would otherwise be waited for once for each table. */
        if (transfer_keeps_going(transfer))
            supervisor_fail(transfer->run->supervisor, err);
        return false;
    }
    int64_t pause = backoff_ms(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, *attempts) * NANOS_PER_MILLI;
    log_warn("%s; trying again in %.2f s", err->text, (double)pause / NANOS_PER_SECOND);
    return supervisor_wait_until(transfer->run->supervisor, clock_nanos() + pause, err);
}

bool transfer_keeps_going(const struct transfer *transfer)
{
    return transfer->run->job->settings.keep_going && !run_is_sharded(transfer->run) && !transfer->endless;
}

bool transfer_can_outlive(const struct transfer *transfer, const struct err *why)
{
    return transfer_keeps_going(transfer) && !supervisor_is_stopping(transfer->run->supervisor) &&
           why->kind != ERR_NONE && why->kind != ERR_CANCELLED && why->kind != ERR_HELD;
}

bool transfer_give_up(const struct transfer *transfer, size_t table, const struct err *why)
{
    if (!transfer_can_outlive(transfer, why) || transfer->reader->gives_changes)
        return false;
    return failures_add(transfer->failures, table, why);
}

const char *transfer_failure_of(const struct transfer *transfer, size_t table)
{
    return failures_reason(transfer->failures, table);
}

/* An increment commits as it goes and keeps a cursor for each table, so its tables may even share a target. */
bool transfer_tables_fail_alone(const struct transfer *transfer)
{
    const struct job_settings *settings = &transfer->run->job->settings;
    const struct target *target = &transfer->target;
    return target->separate ||
           (settings->incremental && target->transactions && !target->destructive && !settings->staging);
}

bool transfer_drops_rows_of(const struct transfer *transfer, size_t table)
{
    return failures_count(transfer->failures) > 0 &&
           (!transfer_tables_fail_alone(transfer) || transfer_failure_of(transfer, table));
}

bool transfer_has_survivors(const struct transfer *transfer, struct err *err)
{
    size_t failed = failures_count(transfer->failures);
    if (failed == 0 || (transfer_tables_fail_alone(transfer) && failed < transfer->source.table_count))
        return true;
    *err = *failures_first(transfer->failures);
    return false;
}

size_t transfer_stage_count(const struct transfer *transfer)
{
    size_t last = 0;
    for (size_t i = 0; i < transfer->source.table_count; i++)
        last = MAX_OF(last, transfer_stage_of(transfer, i));
    return last + 1;
}
