/*
 * path_binding.c
 *	  Finds the fields of a file that describe a scan's paths.
 *
 * Any path can be read from any file.  But only where the file has a field for it do the footer and
 * the maps say anything about it.  Elsewhere its binding is NOT_STORED, and nothing is pruned.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"

#include "catalog/path_binding.h"
#include "expr/paths.h"

/*
 * Is it certain that no row would make the cast fail?  Otherwise pruning could hide the error.  A
 * JSON null has no text to cast, but before PostgreSQL 18 the cast of its jsonb fails.
 */
static bool
is_all_numbers(const Footer *footer, const StoredField *field, const PathColumn *path)
{
	const StoredColumn *numbers = field->has_numbers ? footer->columns[field->texts + 1] : NULL;
	uint32 safe_digits = path->cast == INT2OID ? 4 : path->cast == INT4OID ? 9 : 19;

	if (numbers == NULL || numbers->null_count != footer->columns[field->texts]->null_count ||
		(path->is_cast_from_jsonb && !field->is_never_null))
		return false;
	return path->cast == NUMERICOID || path->cast == FLOAT8OID ||
		   (field->scale == 0 && numbers->max_length <= safe_digits);
}

static int
column_for(const Footer *footer, const StoredField *field, const PathColumn *path)
{
	if (field == NULL || field->is_partial)
		return NOT_STORED;
	if (path->form == AS_TEXT ||
		(path->form == AS_DIGITS && field->scale == 0 && is_all_numbers(footer, field, path)))
		return (int) field->texts;
	return path->form == AS_NUMBER && is_all_numbers(footer, field, path) ? (int) field->texts + 1
																		  : NOT_STORED;
}

void
bind_paths(const Schema *schema, const Footer *footer, Binding *bindings)
{
	for (int i = schema->count; i < schema->count + schema->npaths; i++)
	{
		const PathColumn *path = schema->columns[i].path;

		bindings[i] = (Binding){
			&schema->columns[i],
			column_for(footer, find_field(footer, bindings[path->document].stored, path->keys),
					   path)};
	}
}
