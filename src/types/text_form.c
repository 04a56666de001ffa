/*
 * text_form.c
 *	  A type's input and output, under settings that are the same everywhere.
 *
 * Types that we have no native form for are stored as text.  (Their binary send format is not
 * portable: it follows client_encoding and embeds OIDs.)  But text depends on settings such as
 * DateStyle, so we pin those to fixed values while we convert.
 *
 * The user's own expressions run between any two values, and must see the user's settings.  So we
 * pin and unpin for each value.  Going through the settings' names would take many times as long as
 * the conversion, so we set the variables behind them wherever that is all it takes.
 *
 * An enum is stored as its label too, since its OID belongs to one database.  A column has few
 * labels, so we look each up once and remember it.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/array.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/xml.h"

#include "types/text_form.h"
#include "types/traits.h"

#define KNOWN_LABELS 128

typedef struct KnownLabel
{
	Oid value; /* invalid if the place is free */
	uint32 len;
	char text[NAMEDATALEN];
} KnownLabel;

struct TextForm
{
	int parts;
	TypeIo *io;
	bool is_enum;
	KnownLabel *labels; /* by their hashes; NULL until one is read */
};

typedef struct Variables
{
	int date_style;
	int date_order;
	int interval_style;
	pg_tz *time_zone;
	int float_digits;
	int bytea_output;
	int xml_option;
	bool array_nulls;
} Variables;

/* These have more state than a variable. */
static const struct
{
	const char *name;
	const char *value;
	int parts; /* HAS_* flags of the types that may depend on it */
} pinned[] = {
	{"lc_monetary", "C", HAS_MONEY},
	{"search_path", "pg_catalog", HAS_OBJECT_NAME},
};

/* Returns the values that they had. */
static Variables
set_variables(Variables to)
{
	Variables before = {DateStyle,			DateOrder,	  IntervalStyle, session_timezone,
						extra_float_digits, bytea_output, xmloption,	 Array_nulls};

	DateStyle = to.date_style;
	DateOrder = to.date_order;
	IntervalStyle = to.interval_style;
	session_timezone = to.time_zone;
	extra_float_digits = to.float_digits;
	bytea_output = to.bytea_output;
	xmloption = to.xml_option;
	Array_nulls = to.array_nulls;
	return before;
}

static Variables
pin_variables(void)
{
	static pg_tz *utc;

	if (utc == NULL)
		utc = pg_tzset("UTC");
	return set_variables((Variables){USE_ISO_DATES, DATEORDER_MDY, INTSTYLE_POSTGRES, utc, 1,
									 BYTEA_OUTPUT_HEX, XMLOPTION_CONTENT, true});
}

/* Returns the GUC nest level to restore, or zero if nothing changed.  An abort restores it too. */
static int
pin_settings(int parts)
{
	int level = 0;

	for (size_t i = 0; i < lengthof(pinned); i++)
	{
		if (!(parts & pinned[i].parts) ||
			strcmp(GetConfigOption(pinned[i].name, false, false), pinned[i].value) == 0)
			continue;
		if (level == 0)
			level = NewGUCNestLevel();
		(void) set_config_option(pinned[i].name, pinned[i].value, PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	}
	return level;
}

/* From a C string to a value if "is_input", and else the other way. */
static Datum
convert(TextForm *form, Datum from, bool is_input)
{
	int level = pin_settings(is_input ? form->parts & ~HAS_MONEY : form->parts);
	const Variables users = pin_variables();
	volatile Datum result = 0;

	PG_TRY();
	{
		result = is_input ? type_io_read(form->io, DatumGetCString(from))
						  : CStringGetDatum(type_io_write(form->io, from));
	}
	PG_FINALLY();
	{
		(void) set_variables(users);
	}
	PG_END_TRY();
	if (level != 0)
		AtEOXact_GUC(true, level);
	return result;
}

TextForm *
text_form_before(Oid type, int32 typmod, const TypeChanges *changes)
{
	TextForm *form = palloc(sizeof(TextForm));

	*form = (TextForm){type_parts(type), type_io_create(type, typmod, changes), type_is_enum(type)};
	return form;
}

TextForm *
text_form_create(Oid type, int32 typmod)
{
	return text_form_before(type, typmod, NULL);
}

Bytes
text_form_write(TextForm *form, Datum value)
{
	char *text = DatumGetCString(convert(form, value, false));

	return (Bytes){text, strlen(text)};
}

static Datum
read_text(TextForm *form, Bytes text)
{
	return convert(form, CStringGetDatum(pnstrdup(text.data, text.len)), true);
}

static Datum
read_label(TextForm *form, Bytes text)
{
	KnownLabel *label;

	if (form->labels == NULL)
		form->labels =
			MemoryContextAllocZero(GetMemoryChunkContext(form), KNOWN_LABELS * sizeof(KnownLabel));
	label = &form->labels[hash_bytes((const uint8 *) text.data, (int) text.len) % KNOWN_LABELS];
	if (!OidIsValid(label->value) || !bytes_equal((Bytes){label->text, label->len}, text))
	{
		label->value = DatumGetObjectId(read_text(form, text));
		label->len = text.len;
		memcpy(label->text, text.data, text.len);
	}
	return ObjectIdGetDatum(label->value);
}

Datum
text_form_read(TextForm *form, Bytes text)
{
	return form->is_enum && text.len < NAMEDATALEN ? read_label(form, text) : read_text(form, text);
}
