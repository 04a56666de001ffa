/*
 * map_spec.c
 *	  The "maps" argument, parsed and checked.
 *
 * The argument is a JSON array with an object for each map: its name, its zone length, its columns
 * and its statistics.  The JSON, and so every message here, calls those "aggregates".
 *
 * People type this by hand.  Letter case and spaces around a word do not matter,
 * a number may be quoted, and a list of one needs no brackets.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "common/shortest_dec.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "format/limits.h"
#include "write/map_spec.h"

#define MAP_EXAMPLE "{\"zone_len\": 8192, \"aggregates\": [\"min\", \"max\"]}"

#define AUTO "auto"

/* The most names that a hint lists. */
#define HINTED_COLUMNS 20

#define invalid(...) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

typedef struct Member
{
	char *key;
	JsonbValue value;
} Member;

static char *
trimmed(const char *text, size_t len)
{
	while (len > 0 && scanner_isspace(text[len - 1]))
		len--;
	while (len > 0 && scanner_isspace(text[0]))
		text++, len--;
	return pnstrdup(text, len);
}

static char *
show_value(JsonbValue *value)
{
	Jsonb *jsonb = JsonbValueToJsonb(value);

	return JsonbToCString(NULL, &jsonb->root, (int) VARSIZE(jsonb));
}

static bool
is_object(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

/* The elements of an array, or else the value alone. */
static List *
elements_of(JsonbValue *value)
{
	List *elements = NIL;

	if (value->type != jbvBinary || is_object(value))
		return list_make1(value);
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
		elements = lappend(elements, getIthJsonbValueFromContainer(value->val.binary.data, i));
	return elements;
}

static List *
members_of(JsonbValue *object)
{
	JsonbIterator *iterator = JsonbIteratorInit(object->val.binary.data);
	List *members = NIL;
	JsonbValue key;
	ListCell *cell;

	(void) JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		Member *member = palloc(sizeof(Member));

		member->key = trimmed(key.val.string.val, key.val.string.len);
		(void) JsonbIteratorNext(&iterator, &member->value, true);
		foreach(cell, members)
			if (pg_strcasecmp(((Member *) lfirst(cell))->key, member->key) == 0)
				invalid(errmsg("key \"%s\" appears twice in maps", member->key),
						errhint("Letter case does not tell keys apart."));
		members = lappend(members, member);

		/* No valid object has so many keys, so stop: the caller will report an unknown one. */
		if (list_length(members) > HINTED_COLUMNS)
			break;
	}
	return members;
}

/* Removes a member from the list, and returns its value.  NULL if it is absent or null. */
static JsonbValue *
take_member(List **members, const char *key)
{
	ListCell *cell;

	foreach(cell, *members)
	{
		Member *member = lfirst(cell);

		if (pg_strcasecmp(member->key, key) == 0)
		{
			*members = foreach_delete_current(*members, cell);
			return member->value.type == jbvNull ? NULL : &member->value;
		}
	}
	return NULL;
}

static char *
parse_string(JsonbValue *value, const char *what)
{
	if (value->type != jbvString)
		invalid(errmsg("invalid %s in maps: %s", what, show_value(value)),
				errhint("It must be a string."));
	return pnstrdup(value->val.string.val, value->val.string.len);
}

static char *
parse_word(JsonbValue *value, const char *what)
{
	char *text = parse_string(value, what);

	return trimmed(text, strlen(text));
}

/* Returns NaN if the value is not a number. */
static double
parse_number(JsonbValue *value)
{
	char *text = value->type == jbvString ? parse_word(value, "number") : show_value(value);
	char *end;
	double number = strtod(text, &end);

	return end == text || *end != '\0' ? NAN : number;
}

static void
parse_option(const OptionSpec *spec, JsonbValue *value, OptionValue *option)
{
	if (spec->type == OPTION_NAME)
	{
		char *word = parse_word(value, spec->name);

		option->name = downcase_identifier(word, (int) strlen(word), false, false);
		return;
	}
	option->number = parse_number(value);
	if (!(option->number >= spec->least && option->number <= spec->most) ||
		(spec->type == OPTION_INTEGER && option->number != floor(option->number)))
		invalid(errmsg("invalid %s in maps: %s", spec->name, show_value(value)),
				spec->type == OPTION_INTEGER
					? errhint("It must be a whole number from %g to %g.", spec->least, spec->most)
					: errhint("It must be a number from %g to %g.", spec->least, spec->most));
}

static void
append_item(StringInfo list, const char *item)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
}

static void
parse_options(StatisticSpec *statistic, List *members)
{
	const StatisticKind *kind = statistic->kind;
	StringInfo valid = makeStringInfo();

	append_item(valid, "fn");
	for (int i = 0; i < MAX_KIND_OPTIONS && kind->options[i].name != NULL; i++)
	{
		JsonbValue *value = take_member(&members, kind->options[i].name);

		if (value != NULL)
			parse_option(&kind->options[i], value, &statistic->options[i]);
		append_item(valid, kind->options[i].name);
	}
	if (members != NIL)
		invalid(errmsg("unknown option \"%s\" for aggregate \"%s\" in maps",
					   ((Member *) linitial(members))->key, kind->id),
				errhint("Valid keys are: %s.", valid->data));
}

bool
map_has_kind(const MapSpec *map, const StatisticKind *kind)
{
	ListCell *cell;

	foreach(cell, map->statistics)
		if (((StatisticSpec *) lfirst(cell))->kind == kind)
			return true;
	return false;
}

StatisticSpec *
statistic_spec(const StatisticKind *kind)
{
	StatisticSpec *statistic = palloc0(sizeof(StatisticSpec));

	Assert(kind != NULL);
	statistic->kind = kind;
	for (int i = 0; i < MAX_KIND_OPTIONS; i++)
		statistic->options[i].number = kind->options[i].default_value;
	return statistic;
}

static StatisticSpec *
parse_statistic(JsonbValue *value)
{
	List *members = is_object(value) ? members_of(value) : NIL;
	JsonbValue *function = is_object(value) ? take_member(&members, "fn") : value;
	StringInfo valid = makeStringInfo();
	char *name;

	if (function == NULL)
		invalid(errmsg("aggregate %s in maps has no key \"fn\"", show_value(value)),
				errhint("Write it like {\"fn\": \"bloom\", \"fpp\": 0.001}."));
	name = parse_word(function, "aggregate");
	if (pg_strcasecmp(name, AUTO) == 0)
		invalid(errmsg("aggregate \"%s\" in maps must stand alone", AUTO),
				errhint("Write it like {\"aggregates\": \"auto\"}, beside any other maps."));

	for (const StatisticKind *const *kind = statistic_kinds; *kind != NULL; kind++)
	{
		if (pg_strcasecmp((*kind)->id, name) == 0)
		{
			StatisticSpec *statistic = statistic_spec(*kind);

			parse_options(statistic, members);
			return statistic;
		}
		append_item(valid, (*kind)->id);
	}
	invalid(errmsg("unknown aggregate \"%s\" in maps", name),
			errhint("Valid aggregates are: %s.", valid->data));
}

static List *
parse_statistics(JsonbValue *value, const char *map)
{
	List *elements = value ? elements_of(value) : NIL;
	List *statistics = NIL;
	ListCell *cell;

	if (elements == NIL)
		invalid(errmsg("map \"%s\" has no aggregates", map),
				errhint("Write it like %s.", MAP_EXAMPLE));
	if (list_length(elements) > MAX_MAP_STATISTICS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("map \"%s\" has more than %d aggregates", map, MAX_MAP_STATISTICS));
	foreach(cell, elements)
		statistics = lappend(statistics, parse_statistic(lfirst(cell)));
	return statistics;
}

static uint64
parse_zone_len(JsonbValue *value, const char *map)
{
	double number = value ? parse_number(value) : 0;

	if (value != NULL && !(number >= 1 && number == floor(number)))
		invalid(
			errmsg("invalid zone_len for map \"%s\": %s", map, show_value(value)),
			errhint("It must be a positive whole number of rows, or null for one zone per chunk."));
	return (uint64) Min(number, (double) MAX_ROWS);
}

static bool
says_auto(JsonbValue *statistics)
{
	List *elements = statistics != NULL ? elements_of(statistics) : NIL;

	return list_length(elements) == 1 && ((JsonbValue *) linitial(elements))->type == jbvString &&
		   pg_strcasecmp(parse_word(linitial(elements), "aggregate"), AUTO) == 0;
}

static void
take_key(MapSpec *map, JsonbValue *key)
{
	map->key = parse_word(key, "key");
	if (map->columns == NIL || list_length(map->columns) > MAX_KEY_PARTS ||
		(!is_auto(map) && (list_length(map->statistics) > 1 || !map_has_kind(map, &locate_kind))))
		invalid(errmsg("map \"%s\" cannot have a key", map->name),
				errhint("A key needs 1 to %d \"columns\", and \"locate\" as the only aggregate.",
						MAX_KEY_PARTS));
}

static MapSpec *
parse_map(JsonbValue *value, int number)
{
	MapSpec *map = palloc0(sizeof(MapSpec));
	List *members;
	JsonbValue *name;
	JsonbValue *zone_len;
	JsonbValue *columns;
	JsonbValue *statistics;
	JsonbValue *key;
	ListCell *cell;

	if (!is_object(value))
		invalid(errmsg("invalid map in maps: %s", show_value(value)),
				errhint("maps is an array of objects like %s.", MAP_EXAMPLE));
	members = members_of(value);
	name = take_member(&members, "name");
	zone_len = take_member(&members, "zone_len");
	columns = take_member(&members, "columns");
	statistics = take_member(&members, "aggregates");
	key = take_member(&members, "key");

	/* zoned_estimate() adds this, and its maps must be fit to be given back. */
	(void) take_member(&members, "indexes");

	map->name = name ? parse_word(name, "name") : psprintf("map%d", number);
	if (map->name[0] == '\0' || strlen(map->name) >= NAMEDATALEN)
		invalid(errmsg("invalid name for a map: \"%s\"", map->name),
				errhint("A name has 1 to %d bytes.", NAMEDATALEN - 1));
	if (members != NIL)
		invalid(errmsg("unknown key \"%s\" in map \"%s\"", ((Member *) linitial(members))->key,
					   map->name),
				errhint("Valid keys are: name, zone_len, columns, aggregates, key."));

	map->zone_len = parse_zone_len(zone_len, map->name);
	map->statistics = says_auto(statistics) ? NIL : parse_statistics(statistics, map->name);
	if (is_auto(map) && zone_len != NULL)
		invalid(errmsg("map \"%s\" cannot have both a zone_len and \"%s\"", map->name, AUTO));

	foreach(cell, columns != NULL ? elements_of(columns) : NIL)
		map->columns = lappend(map->columns, parse_string(lfirst(cell), "column name"));
	if (columns != NULL && map->columns == NIL)
		invalid(errmsg("map \"%s\" has an empty list of columns", map->name),
				errhint("Leave out \"columns\" to cover every column that suits."));
	if (key != NULL)
		take_key(map, key);
	return map;
}

static JsonbValue *
root_value(Jsonb *jsonb)
{
	JsonbValue *value = palloc(sizeof(JsonbValue));

	if (!JsonbExtractScalar(&jsonb->root, value))
		JsonbToJsonbValue(jsonb, value);
	return value;
}

static void
check_count_of_maps(int count)
{
	if (count > MAX_MAPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a zoned file can have at most %d maps", MAX_MAPS));
}

List *
parse_maps(Jsonb *jsonb)
{
	List *elements = elements_of(root_value(jsonb));
	List *maps = NIL;
	ListCell *cell;
	ListCell *other;

	check_count_of_maps(list_length(elements));

	foreach(cell, elements)
	{
		MapSpec *map = parse_map(lfirst(cell), list_length(maps) + 1);

		foreach(other, maps)
			if (strcmp(((MapSpec *) lfirst(other))->name, map->name) == 0)
				invalid(errmsg("two maps are named \"%s\"", map->name),
						errhint("Give each map a name of its own."));
		maps = lappend(maps, map);
		if (is_auto(map) && map->key == NULL)
			check_count_of_maps(list_length(elements) - 1 + MAX_CHOSEN_MAPS);
	}
	return maps;
}

List *
parse_maps_text(const char *maps)
{
	return parse_maps(DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(maps))));
}

char *
statistic_options_text(const StatisticSpec *statistic)
{
	const OptionSpec *specs = statistic->kind->options;
	StringInfo members = makeStringInfo();

	for (int i = 0; i < MAX_KIND_OPTIONS && specs[i].name != NULL; i++)
	{
		if (specs[i].type == OPTION_NAME && statistic->options[i].name == NULL)
			continue;
		append_item(members, psprintf("\"%s\": ", specs[i].name));
		if (specs[i].type == OPTION_NAME)
			escape_json(members, statistic->options[i].name);
		else
			appendStringInfoString(members,
								   double_to_shortest_decimal(statistic->options[i].number));
	}
	return members->len > 0 ? name_to_file(psprintf("{%s}", members->data)) : "";
}

static char *
json_string(const char *text)
{
	StringInfo out = makeStringInfo();

	escape_json(out, text);
	return out->data;
}

char *
map_to_text(const MapSpec *map)
{
	StringInfo members = makeStringInfo();
	StringInfo columns = makeStringInfo();
	StringInfo statistics = makeStringInfo();
	ListCell *cell;

	foreach(cell, map->columns)
		append_item(columns, json_string(lfirst(cell)));
	foreach(cell, map->statistics)
	{
		const char *kind = json_string(((StatisticSpec *) lfirst(cell))->kind->id);
		const char *options = name_from_file(statistic_options_text(lfirst(cell)));

		append_item(statistics,
					options[0] == '\0' ? kind : psprintf("{\"fn\": %s, %s", kind, options + 1));
	}

	append_item(members, psprintf("\"name\": %s", json_string(map->name)));
	if (map->zone_len > 0)
		append_item(members, psprintf("\"zone_len\": " UINT64_FORMAT, map->zone_len));
	if (map->columns != NIL)
		append_item(members, psprintf("\"columns\": [%s]", columns->data));
	if (map->key != NULL)
		append_item(members, psprintf("\"key\": %s", json_string(map->key)));
	return psprintf("{%s, \"aggregates\": [%s]}", members->data,
					is_auto(map) ? json_string(AUTO) : statistics->data);
}

char *
maps_to_text(List *maps)
{
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, maps)
		append_item(list, map_to_text(lfirst(cell)));
	return psprintf("[%s]", list->data);
}

StatisticSpec *
statistic_spec_from(const Descriptor *descriptor)
{
	StatisticSpec *statistic = statistic_spec(statistic_kind_named(descriptor->id));
	JsonbValue *options;

	if (descriptor->options[0] == '\0')
		return statistic;
	options = root_value(DatumGetJsonbP(
		DirectFunctionCall1(jsonb_in, CStringGetDatum(name_from_file(descriptor->options)))));
	if (is_object(options))
		parse_options(statistic, members_of(options));
	return statistic;
}

int
find_name(const char *noun, const char *name, List *names, const MapSpec *map)
{
	const char *place = map ? psprintf(" in map \"%s\"", map->name) : "";
	char *word = trimmed(name, strlen(name));
	StringInfo valid = makeStringInfo();
	int alike = 0;
	int found = 0;
	ListCell *cell;

	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
		if (pg_strcasecmp(lfirst(cell), word) == 0)
		{
			found = foreach_current_index(cell);
			alike++;
		}
	}
	if (alike == 1)
		return found;

	foreach(cell, names)
		if (foreach_current_index(cell) <= HINTED_COLUMNS)
			append_item(valid,
						foreach_current_index(cell) < HINTED_COLUMNS ? lfirst(cell) : "and more");
	ereport(ERROR, errcode(alike > 0 ? ERRCODE_AMBIGUOUS_COLUMN : ERRCODE_UNDEFINED_COLUMN),
			alike > 0 ? errmsg("%s \"%s\"%s is ambiguous", noun, name, place)
					  : errmsg("unknown %s \"%s\"%s", noun, name, place),
			errhint("The %ss are: %s.", noun, names ? valid->data : "none"));
}
