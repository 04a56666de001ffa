/*
 * callbacks.h
 *	  The TableAmRoutine's callbacks, each set by the file that implements it.
 */
#ifndef ZONED_CALLBACKS_H
#define ZONED_CALLBACKS_H

#include "access/tableam.h"

/* What we pass hot rows on to. */
#define heapam (GetHeapamTableAmRoutine())

extern void set_table_scan_callbacks(TableAmRoutine *routine);
extern void set_sample_callbacks(TableAmRoutine *routine);
extern void set_analyze_callbacks(TableAmRoutine *routine);
extern void set_row_callbacks(TableAmRoutine *routine);
extern void set_key_callbacks(TableAmRoutine *routine);
extern void set_index_build_callbacks(TableAmRoutine *routine);
extern void set_insert_callbacks(TableAmRoutine *routine);
extern void set_upkeep_callbacks(TableAmRoutine *routine);

#endif
