/*
 * text_form.c
 *	  A type's input and output, under settings that are the same everywhere.
 *
 * Types that we have no native form for are stored as text.  (Their binary send format is not
 * portable: it follows client_encoding and embeds OIDs.)  But text depends on settings such as
 * DateStyle, so we pin those to fixed values while we convert.
 *
 * The user's own expressions run between any two values, and must see the user's settings.  So we
 * pin and unpin for each value.  That is cheap, because a type depends on few settings, and those
 * usually have the pinned value already.
 *
 * An enum is stored as its label too, since its OID belongs to one database.  A column has few
 * labels, so we look each up once and remember it.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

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

static const struct
{
	const char *name;
	const char *value;
	int parts; /* HAS_* flags of the types that may depend on it */
} pinned[] = {
	{"DateStyle", "ISO, MDY", HAS_DATETIME | HAS_FOREIGN_CODE},
	{"IntervalStyle", "postgres", HAS_DATETIME | HAS_FOREIGN_CODE},
	{"TimeZone", "UTC", HAS_DATETIME | HAS_FOREIGN_CODE},
	{"extra_float_digits", "1", HAS_FLOAT | HAS_FOREIGN_CODE},
	{"bytea_output", "hex", HAS_BYTEA | HAS_FOREIGN_CODE},
	{"lc_monetary", "C", HAS_MONEY},
	{"xmloption", "content", HAS_XML},
	{"array_nulls", "on", HAS_ARRAY},
	{"search_path", "pg_catalog", HAS_OBJECT_NAME},
};

/* Returns the GUC nest level to restore, or zero if nothing changed.  An abort restores it too. */
static int
pin_settings(const TextForm *form)
{
	int level = 0;

	for (size_t i = 0; i < lengthof(pinned); i++)
	{
		if (!(form->parts & pinned[i].parts) ||
			strcmp(GetConfigOption(pinned[i].name, false, false), pinned[i].value) == 0)
			continue;
		if (level == 0)
			level = NewGUCNestLevel();
		(void) set_config_option(pinned[i].name, pinned[i].value, PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	}
	return level;
}

static void
unpin_settings(int level)
{
	if (level != 0)
		AtEOXact_GUC(true, level);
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
	int level = pin_settings(form);
	char *text = type_io_write(form->io, value);

	unpin_settings(level);
	return (Bytes){text, strlen(text)};
}

static Datum
read_text(TextForm *form, Bytes text)
{
	int level = pin_settings(form);
	Datum value = type_io_read(form->io, pnstrdup(text.data, text.len));

	unpin_settings(level);
	return value;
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
