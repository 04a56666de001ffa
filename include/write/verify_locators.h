/*
 * verify_locators.h
 *	  Checks that a file's locators agree with its data.
 */
#ifndef ZONED_VERIFY_LOCATORS_H
#define ZONED_VERIFY_LOCATORS_H

#include "store/file.h"

/* Those whose keys begin with a column. */
extern void verify_locators(ZonedFile *file, int column);

/* The notice for a statistic of any kind whose basis is not ours. */
extern void report_unchecked_statistic(const char *kind, const StoredColumn *column);

#endif
