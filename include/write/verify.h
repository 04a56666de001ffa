/*
 * verify.h
 *	  Checks a file from end to end.
 */
#ifndef ZONED_VERIFY_H
#define ZONED_VERIFY_H

#include "store/file.h"

/* Fails unless all checksums hold, and every statistic agrees with the data. */
extern void verify_file(ZonedFile *file);

#endif
