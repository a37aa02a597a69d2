/* spellings.h: finds the columns that spell one number in two ways, such as 1.1 and 1.10, and so must stay text.
 * The columns that zeros.h cannot clear are read again and sorted, in flat memory. */
#ifndef FORMAT_SNIFF_SPELLINGS_H
#define FORMAT_SNIFF_SPELLINGS_H

#include "format/sniff/profile.h"

/* Checks the columns that have a `point`, and clears the guesses of those that fail. */
MUST_USE bool sniff_spellings(const struct sniffer *sniffer, struct profile *profile, struct err *err);

#endif
