/*
 * bulk_insert.h
 *	  Which INSERT, if any, may send its rows straight to files.
 */
#ifndef ZONED_BULK_INSERT_H
#define ZONED_BULK_INSERT_H

#include "executor/execdesc.h"

/* Is the command an INSERT whose rows may be loaded in bulk? */
extern bool is_bulk_insert(CommandId command);

/* For each query that has been started, and once when the library is loaded. */
extern void notice_insert(const QueryDesc *query);
extern void notice_running_insert(void);

extern void end_bulk_insert(void);

#endif
