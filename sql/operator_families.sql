-- A superuser can add operators to the built-in operator families.  The scan must not treat such an
-- operator as one that it knows: it prunes nothing, while the built-in operator still prunes.  Each
-- case is rolled back, since the families belong to the whole database.
\pset format unaligned
\pset tuples_only on
CREATE TYPE colour AS ENUM ('red', 'green', 'blue');
CREATE TABLE members AS
SELECT k, k::numeric AS n, (ARRAY['Pear', 'apple', 'Quince', 'APPLE'])[1 + k / 25]::varchar AS v,
       (enum_range(NULL::colour))[1 + k / 34] AS colour, ('10.0.0.' || k)::inet AS address
FROM generate_series(0, 99) k;
CALL twin('members', one_map(10, 'min', 'max', 'bloom'));

-- An integer column and a numeric argument.
BEGIN;
CREATE FUNCTION equals(int, numeric) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN $1::numeric = $2; END';
CREATE OPERATOR = (FUNCTION = equals, LEFTARG = int, RIGHTARG = numeric);
ALTER OPERATOR FAMILY integer_ops USING btree ADD OPERATOR 3 = (int, numeric);
SELECT * FROM count_where('members',
    'k = 5.0',
    'k = ANY (ARRAY[5.0, 6.5, 7])',
    'k = 5');
ROLLBACK;

-- A numeric column and an integer argument.
BEGIN;
CREATE FUNCTION below(numeric, int) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN $1 < $2::numeric; END';
CREATE OPERATOR < (FUNCTION = below, LEFTARG = numeric, RIGHTARG = int);
ALTER OPERATOR FAMILY numeric_ops USING btree ADD OPERATOR 1 < (numeric, int);
SELECT * FROM count_where('members',
    'n < 15',
    'n < 15.0');
ROLLBACK;

-- An enum column and a text argument.  The scan compares an enum's labels as bytes.
BEGIN;
CREATE FUNCTION equals(colour, text) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN $1::text = $2; END';
CREATE OPERATOR = (FUNCTION = equals, LEFTARG = colour, RIGHTARG = text);
ALTER OPERATOR FAMILY enum_ops USING btree ADD OPERATOR 3 = (colour, text);
SELECT * FROM count_where('members', $$colour = 'green'::text$$);
ROLLBACK;

-- An inet is compared by its family's function, and the family has none for inet and text.
BEGIN;
CREATE FUNCTION equals(inet, text) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN host($1) = $2; END';
CREATE OPERATOR = (FUNCTION = equals, LEFTARG = inet, RIGHTARG = text);
ALTER OPERATOR FAMILY network_ops USING btree ADD OPERATOR 3 = (inet, text);
SELECT * FROM count_where('members',
    $$address = '10.0.0.7'::text$$,
    $$address = '10.0.0.7'::inet$$);
ROLLBACK;

-- varchar has no operator class of its own, so it can be given a default one.  The stored bounds
-- are not in that class's order.
BEGIN;
CREATE FUNCTION compare(varchar, varchar) RETURNS int LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN bttextcmp(lower($1), lower($2)); END';
CREATE FUNCTION below(varchar, varchar) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN compare($1, $2) < 0; END';
CREATE FUNCTION equals(varchar, varchar) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN compare($1, $2) = 0; END';
CREATE OPERATOR <<< (FUNCTION = below, LEFTARG = varchar, RIGHTARG = varchar);
CREATE OPERATOR === (FUNCTION = equals, LEFTARG = varchar, RIGHTARG = varchar);
CREATE OPERATOR CLASS caseless_ops DEFAULT FOR TYPE varchar USING btree
AS OPERATOR 1 <<<, OPERATOR 3 ===, FUNCTION 1 compare(varchar, varchar);
SELECT * FROM count_where('members',
    $$v === 'Apple'$$,
    $$v <<< 'b'$$);
SELECT answer FROM ask($$SELECT k FROM members ORDER BY v, k LIMIT 2$$);
ROLLBACK;
