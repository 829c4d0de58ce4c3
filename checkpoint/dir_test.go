package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDirOutlastsARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	dir, err := OpenDir(path)
	require.NoError(t, err)
	c, err := Load(path)
	require.NoError(t, err)
	require.Nil(t, c)
	_, err = OpenDir(path)
	require.ErrorContains(t, err, "locked by another")

	require.NoError(t, dir.Save(encode(t, format1())))
	halfWritten := filepath.Join(path, "."+fileName+"123")
	require.NoError(t, os.WriteFile(halfWritten, nil, 0o600))
	require.NoError(t, dir.Close())

	again, err := OpenDir(path)
	require.NoError(t, err)
	defer again.Close()
	require.Equal(t, dir.ID(), again.ID())
	require.NoFileExists(t, halfWritten)
	c, err = Load(path)
	require.NoError(t, err)
	require.Equal(t, format1(), *c)
}
