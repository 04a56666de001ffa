/*
 * compaction_plan.h
 *	  Which of an archive's files are to be written again, and which are to become one.
 */
#ifndef ZONED_COMPACTION_PLAN_H
#define ZONED_COMPACTION_PLAN_H

#include "catalog/table.h"

typedef struct CompactionPolicy
{
	/*
	 * If so, a single deleted row has a file rewritten however large it is, and a small file may be
	 * merged with one that has been offloaded.
	 */
	bool is_thorough;

	int64 last_file; /* files with greater ids are only merged; they are not judged outdated */

	/* These two may be NULL and zero.  Files merge only if their latest rows are of one period. */
	const char *time_column;
	int64 period; /* in microseconds */
} CompactionPolicy;

#define THOROUGH_COMPACTION ((CompactionPolicy){true, PG_INT64_MAX})
#define DUE_COMPACTION ((CompactionPolicy){false, PG_INT64_MAX})

/* Returns a list of FileEntry for each group of files that is to be written again. */
extern List *plan_compaction(Table *table, CompactionPolicy policy);

/*
 * If these files were joined end to end, would their rows be roughly in the order of that column?
 */
extern bool files_follow_in_time(const Table *table, List *files, const char *time_column);

#endif
