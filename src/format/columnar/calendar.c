#include "format/columnar/calendar.h"

#include "base/bytes.h"

#define FIRST_GREGORIAN_DAY INT64_C(-141427)
#define JULIAN_MARCH_OF_YEAR_0 INT64_C(-719470)
#define DAYS_IN_FOUR_YEARS 1461

void calendar_from_hybrid(struct datetime *when)
{
    if (when->year > 1582 || datetime_days(when) >= FIRST_GREGORIAN_DAY)
        return;
    int64_t quarter_days = 4 * (datetime_days(when) - JULIAN_MARCH_OF_YEAR_0) + 3;
    int64_t rest = (quarter_days % DAYS_IN_FOUR_YEARS + DAYS_IN_FOUR_YEARS) % DAYS_IN_FOUR_YEARS;
    int in_year = (int)(rest / 4), month = (5 * in_year + 2) / 153;
    when->year = (int32_t)((quarter_days - rest) / DAYS_IN_FOUR_YEARS + (month >= 10));
    when->month = (uint8_t)(month >= 10 ? month - 9 : month + 3);
    when->day = (uint8_t)(in_year - (153 * month + 2) / 5 + 1);
}

int32_t calendar_legacy_offset(const struct zone *zone, int64_t utc_seconds)
{
    /* Before 1900 java.util.TimeZone gives the zone's latest standard offset. */
    const int64_t january_2036 = 2082758400, july_2036 = 2098483200;
    if (utc_seconds >= SECONDS_TO_1900)
        return zone_offset_at(zone, utc_seconds);
    return MIN_OF(zone_offset_at(zone, january_2036), zone_offset_at(zone, july_2036));
}
