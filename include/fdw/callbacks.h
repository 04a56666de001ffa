/*
 * callbacks.h
 *	  The FdwRoutine's callbacks, each set by the file that implements it.
 */
#ifndef ZONED_CALLBACKS_H
#define ZONED_CALLBACKS_H

#include "foreign/fdwapi.h"

extern void set_scan_callbacks(FdwRoutine *routine);
extern void set_modify_callbacks(FdwRoutine *routine);
extern List *import_schema(ImportForeignSchemaStmt *statement, Oid server);

#endif
