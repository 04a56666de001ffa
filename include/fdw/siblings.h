/*
 * siblings.h
 *	  Links the scans of one parent's partitions.
 */
#ifndef ZONED_SIBLINGS_H
#define ZONED_SIBLINGS_H

#include "nodes/execnodes.h"

#include "scan/scan.h"

/* For a scan that is being initialized, and takes its files in the order of their list. */
extern void link_to_sibling(ScanState *node, ZonedScan *scan);

#endif
