/* decrypt.h: DataX's encrypted values, such as "*password", with the keys in conf/.secret.properties. */
#ifndef JOB_LOAD_DECRYPT_H
#define JOB_LOAD_DECRYPT_H

#include "job/load/load.h"

/* If the job sets `job.setting.keyVersion`, replaces each such member by its plain text, under the key without "*". */
MUST_USE bool decrypt_values(const struct job_input *input, struct json *root, struct arena *arena, struct err *err);

#endif
