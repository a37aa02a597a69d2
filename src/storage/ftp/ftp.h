/* ftp.h: the store for FTP and FTPS, and the listings that its servers give. */
#ifndef STORAGE_FTP_FTP_H
#define STORAGE_FTP_FTP_H

#include "storage/remote/options.h"
#include "storage/store.h"

struct store *plain_ftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err);

/* a link, of which only the name is known */
enum ftp_line { FTP_LINE_BAD, FTP_LINE_NOTHING, FTP_LINE_ENTRY, FTP_LINE_LINK };

/* These parse one line of a listing, without its line break: from MLSD, or from LIST in the style of Unix or Windows.
 * LIST gives no time. */
enum ftp_line ftp_parse_facts(struct bytes line, struct bytes *name, struct file_info *info);
enum ftp_line ftp_parse_list(struct bytes line, struct bytes *name, struct file_info *info);

/* YYYYMMDDHHMMSS as nanoseconds since 1970, or 0. */
int64_t ftp_parse_time(struct bytes text);

#endif
