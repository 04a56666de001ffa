/*
 * restored_items.h
 *	  Tells the ledger of the offloaded files that a restore brings back.
 */
#ifndef ZONED_RESTORED_ITEMS_H
#define ZONED_RESTORED_ITEMS_H

/* For a storage that has just joined its table. */
extern void watch_restored_items(Oid storage);

#endif
