/*
 * verify.h
 *	  Checks a file from end to end.
 */
#ifndef ZONED_VERIFY_H
#define ZONED_VERIFY_H

#include "nodes/bitmapset.h"

#include "store/file.h"

/* Fails unless all checksums hold, and every statistic agrees with the data. */
extern void verify_file(ZonedFile *file);

/* The same, with the statistics of only the columns at these positions. */
extern void verify_columns(ZonedFile *file, const Bitmapset *columns);

#endif
