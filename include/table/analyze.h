/*
 * analyze.h
 *	  ANALYZE of a table that is USING zoned, and the counts of its rows that PostgreSQL keeps.
 */
#ifndef ZONED_ANALYZE_H
#define ZONED_ANALYZE_H

#include "utils/relcache.h"

/* As of the latest commit.  It opens no file. */
extern double count_archived_rows(Relation relation, bool only_live);

#endif
