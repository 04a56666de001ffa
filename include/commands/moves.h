/*
 * moves.h
 *	  The arguments that zoned_archive() has in common with its kin.
 */
#ifndef ZONED_COMMANDS_MOVES_H
#define ZONED_COMMANDS_MOVES_H

#include "fmgr.h"

#include "table/chosen_rows.h"
#include "table/tuning.h"

extern bool has_rows_of_its_own(Oid table);
extern void check_is_heap_or_parent(Oid table);

/* Arguments 1 and 2 are "maps" and "order_by". */
extern GivenTuning given_tuning(FunctionCallInfo fcinfo);

/* Those from this position on are the condition and the caller's search_path. */
extern RowCondition condition_arguments(FunctionCallInfo fcinfo, int position);

#endif
