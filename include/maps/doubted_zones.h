/*
 * doubted_zones.h
 *	  The zones whose statistics releases 1.0 and 1.1 may have written wrongly.
 */
#ifndef ZONED_DOUBTED_ZONES_H
#define ZONED_DOUBTED_ZONES_H

#include "maps/statistic.h"

/*
 * A bitmap, in the current context, of the doubted ones among some zones of a stored map's
 * statistic.  NULL if none is doubted.
 */
extern const uint64 *find_doubted_zones(Source *source, const Footer *footer, int position,
										const Descriptor *descriptor, Range zones);

/* Leaves garbage in the current context. */
extern bool file_has_doubted_zones(Source *source, const Footer *footer);

#endif
