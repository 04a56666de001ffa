/*
 * json_value.c
 *	  Reads jsonb in place, where it may not be aligned.
 *
 * A vector's strings lie end to end, so PostgreSQL's own functions could read a document only from
 * a copy.  They would also make a JsonbValue of each member, which costs more than all that we do
 * with it.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "document/json_value.h"
#include "types/decimal.h"

JsonValue
json_root(Bytes document)
{
	const char *entries = document.data + sizeof(uint32);

	if (load_u32(document.data) & JB_FSCALAR)
		return json_take_child(entries, entries + sizeof(JEntry), &(uint32){0});
	return (JsonValue){JENTRY_ISCONTAINER, document};
}

JsonMembers
json_members(JsonValue object)
{
	JsonMembers members = {.entries = object.bytes.data + sizeof(uint32),
						   .count = load_u32(object.bytes.data) & JB_CMASK};

	Assert(json_is_object(object));
	members.data = members.entries + 2 * sizeof(JEntry) * members.count;
	for (uint32 i = 0; i < members.count; i++)
		(void) json_take_child(members.entries + i * sizeof(JEntry), members.data,
							   &members.value_start);
	return members;
}

JsonValue
json_member(JsonValue value, Bytes key)
{
	JsonMembers members = json_is_object(value) ? json_members(value) : (JsonMembers){0};
	Bytes found;

	while (json_next_member(&members, &found, &value))
		if (bytes_equal(found, key))
			return value;
	return (JsonValue){JSON_ABSENT};
}

bool
json_has_key(JsonValue value, Bytes key)
{
	const char *entries;
	uint32 count;
	uint32 start = 0;

	if (value.type != JENTRY_ISCONTAINER)
		return value.type == JENTRY_ISSTRING && bytes_equal(value.bytes, key);
	if (json_is_object(value))
		return json_member(value, key).type != JSON_ABSENT;

	entries = value.bytes.data + sizeof(uint32);
	count = load_u32(value.bytes.data) & JB_CMASK;
	for (uint32 i = 0; i < count; i++)
	{
		JsonValue element =
			json_take_child(entries + i * sizeof(JEntry), entries + count * sizeof(JEntry), &start);

		if (element.type == JENTRY_ISSTRING && bytes_equal(element.bytes, key))
			return true;
	}
	return false;
}

const char *
json_type_name(JsonValue value)
{
	switch (value.type)
	{
		case JENTRY_ISSTRING:
			return "string";
		case JENTRY_ISNUMERIC:
			return "number";
		case JENTRY_ISCONTAINER:
			return json_is_object(value) ? "object" : "array";
		default:
			return json_is_bool(value) ? "boolean" : "null";
	}
}

bool
json_decimal(JsonValue number, int64 *value, int *scale)
{
	size_t header = VARATT_IS_1B(number.bytes.data) ? VARHDRSZ_SHORT : VARHDRSZ;
	Bytes digits = {number.bytes.data + header, number.bytes.len - header};
	uint32 whole_digits;
	uint32 shown;

	numeric_shape(digits, &whole_digits, &shown);
	*scale = (int) shown;
	return shown <= MAX_DECIMAL_SCALE && numeric_to_decimal(digits, *scale, value);
}

Bytes
json_text(JsonValue value)
{
	const char *text = value.type == JENTRY_ISBOOL_TRUE ? "true" : "false";
	void *aligned;

	if (value.type == JENTRY_ISSTRING)
		return value.bytes;
	if (!json_is_bool(value))
	{
		aligned = memcpy(palloc(value.bytes.len), value.bytes.data, value.bytes.len);
		text = value.type == JENTRY_ISNUMERIC
				   ? DatumGetCString(DirectFunctionCall1(numeric_out, PointerGetDatum(aligned)))
				   : JsonbToCString(NULL, aligned, (int) value.bytes.len);
	}
	return (Bytes){text, strlen(text)};
}
