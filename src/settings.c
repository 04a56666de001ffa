/*
 * settings.c
 *	  The zoned_fdw.* settings.
 */
#include "postgres.h"

#include "compat.h"

#include <float.h>
#include <limits.h>

#include "datatype/timestamp.h"
#include "utils/guc.h"

#include "codec/kernels.h"
#include "settings.h"

char *zoned_directory;
bool zoned_enable_pruning;
bool zoned_enable_vector_filter;
bool zoned_enable_aggregate;
bool zoned_enable_aggregate_below_join;
bool zoned_enable_archive_skipping;
bool zoned_enable_complete_aggregate;
bool zoned_enable_first_rows;
bool zoned_enable_join_keys;
bool zoned_enable_kept_files;
bool zoned_enable_ordered_scan;
bool zoned_enable_page_cache;
bool zoned_enable_read_ahead;
bool zoned_restore_rows;
int zoned_footer_cache_kb;
char *zoned_cache_directory;
int zoned_cache_kb;
int zoned_cache_recheck_seconds;
int zoned_request_timeout_ms;
int zoned_retry_time_ms;
double zoned_request_cost;
static int widest_kernels;

static const struct config_enum_entry kernel_sets[] = {
	{"portable", KERNELS_PORTABLE}, {"avx2", KERNELS_AVX2}, {"avx512", KERNELS_AVX512}, {NULL}};

static bool
check_directory(char **value, void **extra, GucSource source)
{
	if ((*value)[0] == '\0' || is_absolute_path(*value))
		return true;
	GUC_check_errdetail("It must be an absolute path.");
	return false;
}

static void
assign_kernels(int value, void *extra)
{
	kernels_choose(value);
}

static void
define_switch(const char *name, const char *description, bool *variable)
{
	DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

static void
define_bucket_settings(void)
{
	DefineCustomIntVariable("zoned_fdw.cache_size",
							"Sets the disk space for bytes that have been fetched from buckets.",
							NULL, &zoned_cache_kb, 1024 * 1024, 0, INT_MAX, PGC_SUSET, GUC_UNIT_KB,
							NULL, NULL, NULL);
	DefineCustomStringVariable("zoned_fdw.cache_directory",
							   "Sets where those bytes are kept, if not in the data directory.",
							   NULL, &zoned_cache_directory, "", PGC_SUSET, 0, check_directory,
							   NULL, NULL);
	DefineCustomIntVariable(
		"zoned_fdw.cache_recheck_time",
		"Sets for how long cached bytes are served before the bucket is asked again.", NULL,
		&zoned_cache_recheck_seconds, 120, 1, SECS_PER_DAY, PGC_SUSET, GUC_UNIT_S, NULL, NULL,
		NULL);
	DefineCustomIntVariable("zoned_fdw.request_timeout",
							"Sets how long a request to a bucket may go without progress.", NULL,
							&zoned_request_timeout_ms, 10000, 1, 3600000, PGC_USERSET, GUC_UNIT_MS,
							NULL, NULL, NULL);
	DefineCustomIntVariable(
		"zoned_fdw.retry_time", "Sets for how long a request that has failed is tried again.", NULL,
		&zoned_retry_time_ms, 30000, 0, 3600000, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomRealVariable("zoned_fdw.request_cost",
							 "Sets the planner's estimate of the cost of a round trip to a bucket.",
							 NULL, &zoned_request_cost, 4000, 0, DBL_MAX, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

void
settings_init(void)
{
	DefineCustomStringVariable("zoned_fdw.directory",
							   "Sets the directory that relative paths start from.", NULL,
							   &zoned_directory, "", PGC_SUSET, 0, check_directory, NULL, NULL);
	define_switch("zoned_fdw.enable_pruning", "Lets scans skip rows by their zone maps.",
				  &zoned_enable_pruning);
	define_switch("zoned_fdw.enable_vector_filter", "Lets scans test many rows at once.",
				  &zoned_enable_vector_filter);
	define_switch("zoned_fdw.enable_aggregate", "Lets the planner put aggregates into scans.",
				  &zoned_enable_aggregate);
	define_switch("zoned_fdw.enable_aggregate_below_join",
				  "Lets the planner aggregate a zoned table before it is joined.",
				  &zoned_enable_aggregate_below_join);
	define_switch("zoned_fdw.enable_archive_skipping",
				  "Lets statements on recent rows pass over the archive.",
				  &zoned_enable_archive_skipping);
	define_switch("zoned_fdw.enable_complete_aggregate",
				  "Lets the planner use Zoned Aggregate nodes.", &zoned_enable_complete_aggregate);
	define_switch("zoned_fdw.enable_first_rows", "Lets scans drop the rows that DISTINCT ON would.",
				  &zoned_enable_first_rows);
	define_switch("zoned_fdw.enable_join_keys",
				  "Lets scans look for the keys of a join's other side.", &zoned_enable_join_keys);
	define_switch("zoned_fdw.enable_ordered_scan",
				  "Lets the planner have scans return rows in order.", &zoned_enable_ordered_scan);
	define_switch("zoned_fdw.enable_kept_files",
				  "Lets a session keep the files of stored tables open between statements.",
				  &zoned_enable_kept_files);
	define_switch("zoned_fdw.enable_page_cache",
				  "Lets a session keep the pages that its lookups read.", &zoned_enable_page_cache);
	define_switch("zoned_fdw.enable_read_ahead", "Lets scans ask for bytes before they need them.",
				  &zoned_enable_read_ahead);
	DefineCustomBoolVariable("zoned_fdw.restore_rows",
							 "Lets a dump that is being restored insert into file tables.", NULL,
							 &zoned_restore_rows, false, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("zoned_fdw.footer_cache_size",
							"Sets the memory that a session may keep files' footers in.", NULL,
							&zoned_footer_cache_kb, 64 * 1024, 0, MAX_KILOBYTES, PGC_USERSET,
							GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomEnumVariable("zoned_fdw.kernels",
							 "Sets the widest instructions to use, where the processor has them.",
							 NULL, &widest_kernels, KERNELS_AVX512, kernel_sets, PGC_USERSET,
							 GUC_EXPLAIN, NULL, assign_kernels, NULL);
	define_bucket_settings();
	MarkGUCPrefixReserved("zoned_fdw");
}
