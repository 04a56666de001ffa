/*
 * module.c
 *	  Loading the library: its settings, its hooks and the wrapper's handler.
 *
 * zoned_fdw reads tables from immutable columnar files, whose zone maps let a scan skip most rows.
 * The handler below is the place to start reading.  Planning is in plan/, the callbacks that run a
 * scan are in foreign_node.c, and those that change rows are in modify.c.
 */
#include "postgres.h"

#include "compat.h"

#include "fdw/aggregate_node.h"
#include "fdw/bare_scans.h"
#include "fdw/callbacks.h"
#include "fdw/insertion.h"
#include "fdw/join_keys_node.h"
#include "fdw/stored_node.h"
#include "plan/column_stats.h"
#include "plan/estimate.h"
#include "plan/paths.h"
#include "plan/plan.h"
#include "plan/upper_paths.h"
#include "scan/sample.h"
#include "settings.h"
#include "table/handler.h"

PG_MODULE_MAGIC;

#define SCAN_BUFFER_BYTES (4 << 20)

extern PGDLLEXPORT void _PG_init(void);
SQL_FUNCTION(zoned_fdw_handler);

void
_PG_init(void)
{
	settings_init();

	/*
	 * glibc returns freed memory to the kernel eagerly, but raises its thresholds for that once it
	 * has seen a large block freed.  So we free one.  Otherwise each query would fault a scan's
	 * buffers in again, which doubles the time of a lookup.
	 */
	pfree(palloc(SCAN_BUFFER_BYTES));

	estimate_init();
	column_stats_init();
	upper_paths_init();
	aggregate_node_init();
	join_keys_node_init();
	stored_node_init();
	bare_scans_init();
	table_method_init();
	insertion_init();
}

Datum
zoned_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = paths_create;
	routine->GetForeignPlan = plan_create;
	routine->AnalyzeForeignTable = analyze_table;
	routine->ImportForeignSchema = import_schema;
	set_scan_callbacks(routine);
	set_modify_callbacks(routine);
	PG_RETURN_POINTER(routine);
}
