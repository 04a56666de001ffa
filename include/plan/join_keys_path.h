/*
 * join_keys_path.h
 *	  Join paths in which a zoned scan looks for the other side's keys.
 */
#ifndef ZONED_JOIN_KEYS_PATH_H
#define ZONED_JOIN_KEYS_PATH_H

#include "nodes/extensible.h"

/*
 * The custom_private of a Zoned Join Keys node, whose custom_exprs are the keys.  The array of the
 * values of key i goes in parameter KEYS_SOURCE + 1 + i.
 */
typedef enum JoinKeysSlot
{
	KEYS_SOURCE, /* the parameter in which the node leaves its address */
	KEYS_READERS /* the number of scans that use the keys */
} JoinKeysSlot;

/* What a scan takes for each key, besides some copies of its bytes. */
#define JOIN_KEY_BYTES 64

/* Installs the hook.  The executor's side of the node passes in its methods. */
extern void join_keys_path_init(const CustomScanMethods *methods);

#endif
