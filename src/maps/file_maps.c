/*
 * file_maps.c
 *	  All the zone maps of one open file.
 */
#include "postgres.h"

#include "compat.h"

#include "maps/file_maps.h"

FileMaps
file_maps_open(Source *source, const Footer *footer)
{
	FileMaps maps = {zone_map_open(source, footer, SUMMARY_MAP), (int) footer->layout->n_maps};

	maps.stored = palloc(maps.count * sizeof(ZoneMap *));
	for (int i = 0; i < maps.count; i++)
		maps.stored[i] = zone_map_open(source, footer, i);
	return maps;
}

Size
file_maps_loaded_bytes(const FileMaps *maps)
{
	Size bytes = 0;

	for (int i = 0; i < maps->count; i++)
		bytes += maps->stored[i]->run_bytes;
	return bytes;
}

ZoneMap *
finest_map(const FileMaps *maps, bool (*test)(ZoneMap *map, void *arg), void *arg)
{
	ZoneMap *finest = test(maps->summary, arg) ? maps->summary : NULL;

	for (int i = 0; i < maps->count; i++)
		if ((finest == NULL || maps->stored[i]->zones.count > finest->zones.count) &&
			test(maps->stored[i], arg))
			finest = maps->stored[i];
	return finest;
}
