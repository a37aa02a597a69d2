/* encoding.h: finds the encoding: by a byte order mark, else UTF-8 if the text bears that out, else by uchardet. */
#ifndef FORMAT_SNIFF_ENCODING_H
#define FORMAT_SNIFF_ENCODING_H

#include "format/sniff/input.h"

/* Sets the encoding in the sniffer's config. */
MUST_USE bool sniff_encoding(struct sniffer *sniffer, struct err *err);

#endif
