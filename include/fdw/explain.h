/*
 * explain.h
 *	  What EXPLAIN says about a scan.
 */
#ifndef ZONED_EXPLAIN_H
#define ZONED_EXPLAIN_H

#include "commands/explain.h"

#include "plan/plan.h"
#include "scan/scan.h"

extern void explain_scan(ScanState *node, ZonedScan *scan, const ScanPlan *plan, ExplainState *es);

#endif
