/* template.h: a job to fill in, made from two plugins' option tables. */
#ifndef CLI_COMMANDS_TEMPLATE_H
#define CLI_COMMANDS_TEMPLATE_H

/* Prints the job to stdout, or logs why it cannot. Returns the exit status. */
int template_print(const char *reader, const char *writer);

#endif
