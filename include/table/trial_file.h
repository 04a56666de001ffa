/*
 * trial_file.h
 *	  Writes some rows of a table to a file in memory, to see what that would be like.
 */
#ifndef ZONED_TRIAL_FILE_H
#define ZONED_TRIAL_FILE_H

#include "table/index_advice.h"
#include "write/archive_writer.h"

typedef struct TrialFile TrialFile;

extern TrialFile *trial_file_create(Relation relation, Tuning tuning);

/* A RowVisitor. */
extern void trial_file_add(void *arg, TupleTableSlot *row);

/* Says that the next row does not follow the last in the table. */
extern void trial_file_skip(TrialFile *trial);

/* The footer and the size are those of its summary map and that map's source. */
extern JudgedFile trial_file_finish(TrialFile *trial);

#endif
