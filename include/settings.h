/*
 * settings.h
 *	  The zoned_fdw.* settings.
 */
#ifndef ZONED_SETTINGS_H
#define ZONED_SETTINGS_H

extern char *zoned_directory;
extern bool zoned_enable_pruning;
extern bool zoned_enable_vector_filter;
extern bool zoned_enable_aggregate;
extern bool zoned_enable_aggregate_below_join;
extern bool zoned_enable_archive_skipping;
extern bool zoned_enable_complete_aggregate;
extern bool zoned_enable_first_rows;
extern bool zoned_enable_join_keys;
extern bool zoned_enable_kept_files;
extern bool zoned_enable_ordered_scan;
extern bool zoned_enable_page_cache;
extern bool zoned_enable_read_ahead;
extern bool zoned_restore_rows;
extern int zoned_footer_cache_kb;

/* Of object storage. */
extern char *zoned_cache_directory;
extern int zoned_cache_kb;
extern int zoned_cache_recheck_seconds;
extern int zoned_request_timeout_ms;
extern int zoned_retry_time_ms;
extern double zoned_request_cost;

extern void settings_init(void);

#endif
