/*
 * value.c
 *	  PostgreSQL values to and from vectors.
 *
 * Files and vectors hold only int64s and byte strings.  Each PostgreSQL type has a "form" that says
 * how its values map to those.  The common types, listed below, have a native binary form.  Every
 * other type is stored as its text: see text_form.c.
 *
 * A checksum shows that bytes are as they were written, but anyone may have written them.  So
 * before bytes become a Datum, we check all that PostgreSQL's functions would take on trust.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "types/address.h"
#include "types/array_form.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "format/limits.h"
#include "types/decimal.h"
#include "types/jsonb_check.h"
#include "types/text_form.h"
#include "types/value.h"

typedef struct NativeType
{
	const char *name;
	Oid oid;
	Form form;
	int16 len;
} NativeType;

static const NativeType native_types[] = {
	{"bool", BOOLOID, FORM_INT, 1},
	{"int2", INT2OID, FORM_INT, 2},
	{"int4", INT4OID, FORM_INT, 4},
	{"int8", INT8OID, FORM_INT, 8},
	{"oid", OIDOID, FORM_INT, 4},
	{"date", DATEOID, FORM_INT, 4},
	{"time", TIMEOID, FORM_INT, 8},
	{"timestamp", TIMESTAMPOID, FORM_INT, 8},
	{"timestamptz", TIMESTAMPTZOID, FORM_INT, 8},
	{"float4", FLOAT4OID, FORM_FLOAT, 4},
	{"float8", FLOAT8OID, FORM_FLOAT, 8},
	{"numeric", NUMERICOID, FORM_NUMERIC, -1},
	{"uuid", UUIDOID, FORM_FIXED, 16},
	{"interval", INTERVALOID, FORM_FIXED, 16},
	{"timetz", TIMETZOID, FORM_FIXED, 12},
	{"text", TEXTOID, FORM_STRING, -1},
	{"varchar", VARCHAROID, FORM_STRING, -1},
	{"bpchar", BPCHAROID, FORM_STRING, -1},
	{"bytea", BYTEAOID, FORM_BYTEA, -1},
	{"jsonb", JSONBOID, FORM_JSONB, -1},
};

char *
name_to_file(const char *name)
{
	return pg_server_to_any(name, (int) strlen(name), PG_UTF8);
}

char *
name_from_file(const char *name)
{
	return pg_any_to_server(name, (int) strlen(name), PG_UTF8);
}

Oid
native_type_named(const char *name)
{
	for (size_t i = 0; i < lengthof(native_types); i++)
		if (strcmp(native_types[i].name, name) == 0)
			return native_types[i].oid;
	return InvalidOid;
}

/*
 * The name that a file records for a type stored as text.  It leaves out the schema, because an
 * extension may be installed in a different one in each database.
 */
static char *
text_form_name(Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	Form_pg_type form;
	char *name;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	form = (Form_pg_type) GETSTRUCT(tuple);

	if (IsTrueArrayType(form) && form->typstorage != TYPSTORAGE_PLAIN)
	{
		Oid element = getBaseType(form->typelem);

		name = psprintf("%s[]", text_form_name(element));
	}
	else if (type >= FirstNormalObjectId && OidIsValid(native_type_named(NameStr(form->typname))))
		name = psprintf("\"%s\"", NameStr(form->typname)); /* a user's type called "date" */
	else
		name = pstrdup(NameStr(form->typname));
	ReleaseSysCache(tuple);
	return name;
}

static const NativeType *
find_native(Oid type)
{
	for (size_t i = 0; i < lengthof(native_types); i++)
		if (native_types[i].oid == type)
			return &native_types[i];
	return NULL;
}

static bool
is_address(Oid type)
{
	return type == INETOID || type == CIDROID;
}

/* NULL unless it is a true array of a native type.  int2vector, for one, is not. */
static const ValueType *
native_element(Oid type, Oid collation)
{
	Oid element = get_element_type(type);
	ValueType *result;

	if ((find_native(element) == NULL && !is_address(element)) || get_array_type(element) != type)
		return NULL;
	result = value_type_create(element, -1, collation);
	get_typlenbyvalalign(element, &result->len, &result->byval, &result->align);
	return result;
}

ValueType *
value_type_create(Oid type, int32 typmod, Oid collation)
{
	ValueType *result = palloc0(sizeof(ValueType));
	const NativeType *native = find_native(type);

	if (native == NULL)
	{
		type = getBaseTypeAndTypmod(type, &typmod);
		native = find_native(type);
	}
	result->oid = type;
	result->typmod = typmod;
	result->collation = collation;

	if (native != NULL)
	{
		result->name = native->name;
		result->form = native->form;
		result->len = native->len;
		result->byval = native->form == FORM_INT || native->form == FORM_FLOAT;
	}
	else
	{
		result->name = name_to_file(text_form_name(type));
		result->element = native_element(type, collation);
		result->form = result->element != NULL ? FORM_ARRAY
					   : is_address(type)	   ? FORM_ADDRESS
											   : FORM_TEXT;
		result->is_enum = type_is_enum(type);
		if (result->form == FORM_TEXT)
			result->text_form = text_form_create(type, -1);
		get_typlenbyval(type, &result->len, &result->byval);
	}
	return result;
}

ValueType *
value_type_as_text(const ValueType *type)
{
	ValueType *result = memcpy(palloc(sizeof(ValueType)), type, sizeof(ValueType));

	result->form = FORM_TEXT;
	result->text_form = text_form_create(type->oid, -1);
	return result;
}

bool
value_type_has_lane(const ValueType *type, Lane lane)
{
	switch (type->form)
	{
		case FORM_INT:
			return lane == LANE_INT;
		case FORM_FLOAT:
			return lane == LANE_FLOAT;
		case FORM_NUMERIC:
			return lane == LANE_DECIMAL || lane == LANE_BYTES;
		default:
			return lane == LANE_BYTES;
	}
}

int64
datum_to_int(Oid type, Datum value)
{
	switch (type)
	{
		case BOOLOID:
			return DatumGetBool(value);
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
		case DATEOID:
			return DatumGetInt32(value);
		case OIDOID:
			return DatumGetObjectId(value);
		case FLOAT4OID:
			return float_to_key(DatumGetFloat4(value));
		case FLOAT8OID:
			return float_to_key(DatumGetFloat8(value));
		default:
			return DatumGetInt64(value);
	}
}

Datum
int_to_datum(Oid type, int64 value)
{
	switch (type)
	{
		case BOOLOID:
			return BoolGetDatum(value != 0);
		case INT2OID:
			return Int16GetDatum((int16) value);
		case INT4OID:
		case DATEOID:
			return Int32GetDatum((int32) value);
		case OIDOID:
			return ObjectIdGetDatum((Oid) value);
		case FLOAT4OID:
			return Float4GetDatum((float4) key_to_float(value));
		case FLOAT8OID:
			return Float8GetDatum(key_to_float(value));
		default:
			return Int64GetDatum(value);
	}
}

static Datum
make_varlena(Bytes bytes)
{
	struct varlena *result = palloc(VARHDRSZ + bytes.len);

	SET_VARSIZE(result, VARHDRSZ + bytes.len);
	memcpy(VARDATA(result), bytes.data, bytes.len);
	return PointerGetDatum(result);
}

/* An array's elements are stored as the values of a column are. */
static const ElementForm element_form = {datum_to_int, int_to_datum, datum_to_bytes,
										 checked_bytes_to_datum, stored_bytes_are_valid};

bool
stored_bytes_are_valid(const ValueType *type, Bytes bytes)
{
	if (bytes.len > MAX_VALUE_BYTES)
		return false;
	switch (type->form)
	{
		case FORM_NUMERIC:
			return numeric_is_valid(bytes);
		case FORM_FIXED:
			return bytes.len == (size_t) type->len;
		case FORM_ADDRESS:
			return address_is_valid(bytes, type->oid == CIDROID);
		case FORM_ARRAY:
			return array_is_valid(&element_form, type->element, bytes);
		case FORM_JSONB:
			return jsonb_is_valid(bytes);
		case FORM_BYTEA:
			return true;
		default:
			return bytes_are_ascii(bytes) || pg_verifymbstr(bytes.data, (int) bytes.len, true);
	}
}

void
check_stored_bytes(const ValueType *type, Bytes bytes, Source *source)
{
	if (likely(stored_bytes_are_valid(type, bytes)))
		return;
	if (source != NULL)
		corrupt(source, "It holds an invalid value of type %s.", name_from_file(type->name));
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("invalid value of type %s", name_from_file(type->name)));
}

Datum
bytes_to_datum(const ValueType *type, Bytes bytes, Source *source)
{
	check_stored_bytes(type, bytes, source);
	return checked_bytes_to_datum(type, bytes);
}

Datum
checked_bytes_to_datum(const ValueType *type, Bytes bytes)
{
	if (type->form == FORM_ADDRESS)
		return address_to_datum(bytes);
	if (type->form == FORM_ARRAY)
		return array_to_datum(&element_form, type->element, bytes);
	if (type->form == FORM_FIXED)
		return PointerGetDatum(memcpy(palloc(bytes.len), bytes.data, bytes.len));
	if (type->form == FORM_TEXT)
		return text_form_read(type->text_form, bytes);
	return make_varlena(bytes);
}

Datum
vector_datum(const ValueType *type, const Vector *vector, uint32 row)
{
	switch (vector->lane)
	{
		case LANE_BYTES:
			return bytes_to_datum(type, vector_bytes(vector, row), vector->source);
		case LANE_DECIMAL:
			return decimal_to_numeric(vector_int(vector, row), vector->scale);
		default:
			return int_to_datum(type->oid, vector_int(vector, row));
	}
}

Bytes
datum_to_bytes(const ValueType *type, Datum value)
{
	struct varlena *plain;

	Assert(type->form != FORM_INT && type->form != FORM_FLOAT);
	if (type->form == FORM_FIXED)
		return (Bytes){DatumGetPointer(value), type->len};
	if (type->form == FORM_TEXT)
		return text_form_write(type->text_form, value);
	if (type->form == FORM_ADDRESS)
		return address_to_bytes(value);
	if (type->form == FORM_ARRAY)
		return array_to_bytes(&element_form, type->element, value);

	plain = (struct varlena *) DatumGetPointer(value);
	if (VARATT_IS_COMPRESSED(plain) || VARATT_IS_EXTERNAL(plain))
		plain = pg_detoast_datum_packed(plain);
	return (Bytes){VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
}

Bytes
vector_stored_bytes(const ValueType *type, const Vector *vector, uint32 row)
{
	Assert(vector->lane == LANE_BYTES || vector->lane == LANE_DECIMAL);
	if (vector->lane == LANE_BYTES)
		return vector_bytes(vector, row);
	return datum_to_bytes(type, vector_datum(type, vector, row));
}

char *
value_to_text(const ValueType *type, const Vector *vector, uint32 row)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type->oid, &output, &is_varlena);
	return OidOutputFunctionCall(output, vector_datum(type, vector, row));
}
