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
extern bool zoned_enable_complete_aggregate;
extern bool zoned_enable_first_rows;
extern bool zoned_enable_join_keys;
extern bool zoned_enable_ordered_scan;
extern bool zoned_enable_merge;
extern bool zoned_enable_page_cache;
extern bool zoned_restore_rows;
extern int zoned_footer_cache_kb;

extern void settings_init(void);

#endif
