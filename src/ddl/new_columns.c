/*
 * new_columns.c
 *	  The columns whose values a command has changed, and whether a file still reads as them.
 *
 * Most commands need no file to change, since catalog/binding.c reads a file that lacks a column or
 * has a narrower type.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/binding.h"
#include "ddl/new_columns.h"
#include "types/reader.h"

bool
survives_new_type(const Migration *migration, int index, const StoredColumn *stored)
{
	const TableColumn *old = &migration->old->schema->columns[index];
	const ValueType *from = old->type;
	const ValueType *to = migration->schema->columns[index].type;
	bool was_cast = fit_column(old, stored) == FIT_BY_CAST;
	Fit fit = fit_column(&migration->schema->columns[index], stored);

	if (from->oid != to->oid && (from->form == FORM_TEXT || to->form == FORM_TEXT))
		return false;
	if (fit == FIT_AS_STORED)
		return !was_cast;

	/*
	 * A cast of the same type only pads.  A second may replace it if that one too fixes the
	 * padding.
	 */
	return fit == FIT_BY_CAST && (!was_cast || (from->oid == to->oid && to->typmod >= 0));
}

/* The footer lists an enum's labels, unless there are many. */
bool
survives_changed_type(const TypeChanges *types, const ValueType *type, ZonedFile *file,
					  const StoredColumn *stored)
{
	const char *label = types->old_label;
	const Vector *labels;

	if (stored->null_count == file->footer->rows)
		return true;
	if (type->oid != types->enum_type || stored->n_value_rows == 0)
		return false;
	labels = read_counted_values(type, &file->source, stored);
	for (uint32 i = 0; i < labels->count; i++)
		if (bytes_equal(labels->bytes[i], (Bytes){label, strlen(label)}))
			return false;
	return true;
}
