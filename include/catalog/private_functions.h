/*
 * private_functions.h
 *	  Finds the SQL functions that our plans call.
 */
#ifndef ZONED_PRIVATE_FUNCTIONS_H
#define ZONED_PRIVATE_FUNCTIONS_H

/* A function of the schema _zoned.  InvalidOid until ALTER EXTENSION has brought it. */
extern Oid find_private_function(const char *name);

#endif
