/*
 * host.h
 *	  The one file that zoned_inspect reads.
 */
#ifndef ZONED_CLI_HOST_H
#define ZONED_CLI_HOST_H

#include "format/host.h"

/* As with cmp and grep: 1 is an answer, and 2 is the lack of one. */
#define EXIT_BAD_FILE 1
#define EXIT_TROUBLE 2

extern Source open_source(const char *path);

#endif
