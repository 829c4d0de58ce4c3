package statement

import "strings"

var (
	harmlessVerbs = []string{
		"SAVEPOINT", "RELEASE", "GRANT", "REVOKE", "SET", "FLUSH", "OPTIMIZE", "REPAIR", "CHECK", "CHECKSUM",
		"INSTALL", "UNINSTALL", "CACHE", "USE", "LOCK", "UNLOCK",
	}
	// Servers log the call of a function that writes as a SELECT or a DO.
	writingVerbs = []string{"INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "WITH", "SELECT", "DO", "("}

	// notFunctions stand before "(" as keywords, though some server does not reserve them.
	notFunctions = []string{"VALUE", "ANY", "SOME", "DO", "UNTIL", "LATERAL", "COLUMNS", "EXCEPT", "INTERSECT", "DATETIME", "ENUM", "BIT"}

	// rowlessObjects follow CREATE, ALTER or DROP when the object is not a table.
	rowlessObjects = []string{
		"ALGORITHM", "DEFINER", "SQL", "VIEW", "JSON", "TRIGGER", "FUNCTION", "AGGREGATE", "PROCEDURE", "PACKAGE",
		"LIBRARY", "EVENT", "USER", "ROLE", "SERVER", "TABLESPACE", "UNDO", "LOGFILE", "RESOURCE", "INSTANCE",
		"SPATIAL", "REFERENCE", "MASKING", "SYNONYM", "PREPARE",
	}

	// keyParts follow ADD, DROP or RENAME in an ALTER TABLE when the part is not a column.
	keyParts = []string{"INDEX", "KEY", "PRIMARY", "UNIQUE", "FULLTEXT", "SPATIAL", "CONSTRAINT", "FOREIGN", "CHECK", "PARTITION"}

	// optionClauses start the clauses of an ALTER TABLE that leave columns in place and need no "=".
	optionClauses = []string{
		"ALTER", "ALGORITHM", "LOCK", "FORCE", "ENABLE", "DISABLE", "WITHOUT", "WITH", "ENGINE", "AUTO_INCREMENT", "COMMENT",
		"DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "ROW_FORMAT", "KEY_BLOCK_SIZE", "TABLESPACE", "PARTITION", "REMOVE", "ORDER",
	}
)

// reserved holds the words that every server reserves and that may stand
// before "(" or after a table. Unquoted, they name no function and no alias.
var reserved = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`
		ALL AND AS BETWEEN BIGINT BINARY BY CASE CHAR CHARACTER CONVERT CROSS CURRENT_DATE CURRENT_TIME
		CURRENT_TIMESTAMP CURRENT_USER DECIMAL DEFAULT DISTINCT DIV DOUBLE ELSE ELSEIF EXISTS FLOAT FOR FORCE FROM
		GROUP HAVING IF IGNORE IN INDEX INNER INSERT INT INTEGER INTERVAL INTO IS JOIN KEY LEFT LIKE LIMIT LOCALTIME
		LOCALTIMESTAMP MATCH MEDIUMINT MOD NATURAL NOT NUMERIC ON OR ORDER PARTITION REGEXP REPEAT REPLACE RETURN
		RIGHT RLIKE ROW SELECT SET SMALLINT STRAIGHT_JOIN THEN TINYINT UNION USE USING UTC_DATE UTC_TIME UTC_TIMESTAMP
		VALUES VARBINARY VARCHAR WHEN WHERE WHILE XOR`) {
		words[word] = true
	}
	return words
}()

func (t token) isReserved() bool {
	var buffer [len("CURRENT_TIMESTAMP")]byte
	if t.kind != word || len(t.text) > len(buffer) {
		return false
	}
	for i, c := range t.text {
		buffer[i] = upper(c)
	}
	return reserved[string(buffer[:len(t.text)])]
}
