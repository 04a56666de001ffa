/*
 * listed_bounds.c
 *	  The bounds that a table's storage keeps for each of its files.
 *
 * With those, a scan passes over a file without opening it.  See table_rules_out_file().
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"

#include "maps/prune.h"
#include "store/file_list.h"
#include "types/declared.h"
#include "write/listed_bounds.h"

static bool
is_time(const ValueType *type)
{
	return type->oid == TIMESTAMPTZOID || type->oid == TIMESTAMPOID || type->oid == DATEOID;
}

/* If there is no room for the bounds of all columns, times get it first. */
void
choose_listed_bounds(StoredFile *listed, List *columns, const Envelope *envelopes)
{
	ListedBounds *bounds = palloc(MAX_LISTED_BOUNDS * sizeof(ListedBounds));
	ListCell *cell;

	listed->bounds = bounds;
	listed->nbounds = 0;
	for (int times = 1; times >= 0; times--)
		foreach(cell, columns)
		{
			const ColumnSpec *spec = lfirst(cell);
			Envelope envelope = envelopes[foreach_current_index(cell)];
			const ValueType *type;

			if (listed->nbounds == MAX_LISTED_BOUNDS ||
				(envelope.least == PG_INT64_MIN && envelope.greatest == PG_INT64_MAX))
				continue;
			type = value_type_create(spec->type, -1, InvalidOid);
			if (is_time(type) == times)
				bounds[listed->nbounds++] =
					(ListedBounds){listed_column_key(spec->stored_name, type->name), envelope.least,
								   envelope.greatest};
		}
}

void
read_listed_bounds(StoredFile *listed, ZonedFile *file)
{
	ZoneMap *summary = zone_map_open(&file->source, file->footer, SUMMARY_MAP);
	Envelope *envelopes = palloc(own_columns(file->footer) * sizeof(Envelope));
	List *columns = NIL;

	for (size_t i = 0; file->footer->rows > 0 && i < own_columns(file->footer); i++)
	{
		TableColumn *column =
			palloc0(sizeof(TableColumn)); /* the map tells them by their address */
		Envelope *envelope = &envelopes[list_length(columns)];
		ColumnSpec *spec;

		column->type = stored_column_type(file->footer->columns[i]);
		if (column->type->form != FORM_INT ||
			!summary_int_range(summary, &(Binding){column, (int) i}, &envelope->least,
							   &envelope->greatest))
			continue;
		spec = palloc(sizeof(ColumnSpec));
		*spec =
			(ColumnSpec){.type = column->type->oid, .stored_name = file->footer->columns[i]->name};
		columns = lappend(columns, spec);
	}
	choose_listed_bounds(listed, columns, envelopes);
}
