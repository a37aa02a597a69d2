/* document.h: from the bytes of a job, or of a file under conf/, to a tree in which the -D variables are filled. */
#ifndef JOB_LOAD_DOCUMENT_H
#define JOB_LOAD_DOCUMENT_H

#include "job/load/load.h"

/* Appends the file's text as UTF-8. `encoding` may be NULL. A byte order mark overrules it, and so does text that is
 * plainly UTF-8. Other bytes are ERR_CONFIG. */
MUST_USE bool document_decode(struct bytes bytes, const char *encoding, struct buf *out, struct err *err);

/* Parses `input->text` with its variables filled: pasted into the text, or with `input->literal_variables` each as one
 * value. Those that stand where a secret does are handed to secret_add. variables_expand must follow. */
struct json *document_parse(const struct job_input *input, struct arena *arena, struct err *err);

/* For the service, which remembers no secret. Sets `secret[i]` if variable i stands where a secret does, or may: in a
 * plugin that is not among `input->plugins`, or in a job that cannot be parsed. Fails as document_parse would for a
 * value that is not allowed, but for no other reason. */
MUST_USE bool document_judge_variables(const struct job_input *input, bool *secret, struct err *err);

#endif
