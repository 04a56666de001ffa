/*
 * handler.c
 *	  The table access method "zoned".
 *
 * A table that is USING zoned is a heap with an archive.  Its "hot" rows lie in the heap, and we
 * pass each call about them on to heapam.  Its archived rows lie in zoned files, which its TOAST
 * relation holds, and have ctids beyond those of any heap.  The callbacks are in the files of this
 * folder:
 *
 *   table_scan.c, sample_scan.c, analyze.c   read all rows, for commands that have no plan
 *   inserts.c, row_changes.c                 add, lock, update and delete rows
 *   keys.c, index_build.c                    make indexes answer for rows that they do not have
 *   upkeep.c                                 VACUUM, CLUSTER and TRUNCATE
 *
 * Queries get a node of their own, from planning.c.  Rows are moved by archiving.c, convert.c,
 * compaction.c and restore.c.
 */
#include "postgres.h"

#include "compat.h"

#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "fmgr.h"

#include "catalog/archives.h"
#include "table/callbacks.h"
#include "table/disguise.h"
#include "table/handler.h"
#include "table/late_snapshots.h"
#include "table/loads.h"
#include "table/open_archive.h"
#include "table/planning.h"
#include "table/test_archiving.h"
#include "table/tuning.h"

SQL_FUNCTION(zoned_table_handler);

static bool
needs_toast_table(Relation relation)
{
	return true;
}

static Oid
toast_method(Relation relation)
{
	return HEAP_TABLE_AM_OID;
}

Datum
zoned_table_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	if (archive_routine == NULL)
	{
		routine = *heapam;
		routine.relation_needs_toast_table = needs_toast_table;
		routine.relation_toast_am = toast_method;
		set_table_scan_callbacks(&routine);
		set_sample_callbacks(&routine);
		set_analyze_callbacks(&routine);
		set_insert_callbacks(&routine);
		set_row_callbacks(&routine);
		set_key_callbacks(&routine);
		set_index_build_callbacks(&routine);
		set_upkeep_callbacks(&routine);
		archive_routine = &routine;
	}
	PG_RETURN_POINTER(archive_routine);
}

void
table_method_init(void)
{
	tuning_init();
	open_archive_init();
	disguise_init();
	loads_init();
	late_snapshots_init();
	planning_init();
	test_archiving_init();
}
