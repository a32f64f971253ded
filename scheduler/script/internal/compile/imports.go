package compile

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// An importer decides what a script imports, and describes it to go/types.
type importer struct {
	fset      *token.FileSet
	lib       Library
	mentioned map[string]bool   // every identifier in the script
	names     map[string]string // import paths, by their name in the script
	mirror    mirror
	script    *types.Package
	spelled   []*types.Package // whose types the rewritten file names
}

func newImporter(fset *token.FileSet, lib Library, file *ast.File) *importer {
	im := &importer{fset: fset, lib: lib, mentioned: map[string]bool{}, names: map[string]string{}, mirror: newMirror()}
	for node := range ast.Preorder(file) {
		if id, ok := node.(*ast.Ident); ok {
			im.mentioned[id.Name] = true
		}
	}
	im.script = types.NewPackage("main", "main")
	im.declare(im.script, Prelude)
	return im
}

func (im *importer) allowed() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(im.lib)), maps.Keys(generics))
	slices.Sort(paths)
	return slices.DeleteFunc(paths, func(p string) bool { return p == Prelude })
}

// resolve checks the script's imports against the allow-list, and adds to
// file those that the script left out.
func (im *importer) resolve(src *source, file *ast.File) *Error {
	allowed := im.allowed()
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if !slices.Contains(allowed, importPath) {
			return src.errorAt(src.offset(spec.Path.Pos()),
				fmt.Sprintf("import %q is not allowed; a script may use %s", importPath, strings.Join(allowed, ", ")))
		}
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if name == "." {
			return src.errorAt(src.offset(spec.Pos()), "a dot import is not supported; use the package's name")
		}
		im.names[name] = importPath
	}
	// The header imports everything, so the script's own lines are blanked.
	start := src.base + token.Pos(len(packageClause))
	src.replace(start, start+token.Pos(src.bodyStart), strings.Repeat("\n", strings.Count(src.script[:src.bodyStart], "\n")))

	added := &ast.GenDecl{Tok: token.IMPORT, TokPos: start}
	add := func(name, importPath string) {
		im.names[name] = importPath
		added.Specs = append(added.Specs, &ast.ImportSpec{
			Name: &ast.Ident{NamePos: start, Name: name},
			Path: &ast.BasicLit{ValuePos: start, Kind: token.STRING, Value: strconv.Quote(importPath)},
		})
	}
	for _, importPath := range allowed {
		if name := path.Base(importPath); im.mentioned[name] && im.names[name] == "" {
			add(name, importPath)
		}
	}
	file.Decls = slices.Insert(file.Decls, 0, ast.Decl(added))
	return nil
}

// Import implements types.Importer.
func (im *importer) Import(importPath string) (*types.Package, error) {
	if generics[importPath] != nil {
		return declareGenerics(im.fset, importPath)
	}
	pkg := types.NewPackage(importPath, path.Base(importPath))
	im.declare(pkg, importPath)
	pkg.MarkComplete()
	return pkg, nil
}

// declare adds a library package's symbols to pkg. To be quick, it describes
// only those that the script mentions.
func (im *importer) declare(pkg *types.Package, importPath string) {
	for name, value := range im.lib[importPath] {
		if im.mentioned[name] {
			pkg.Scope().Insert(im.mirror.object(pkg, name, value))
		}
	}
}

// spell writes a type as Go source. A library's type goes by a reserved
// import name, since the script may have hidden the usual one, or have none.
func (im *importer) spell(t types.Type) string {
	return types.TypeString(types.Default(t), func(pkg *types.Package) string {
		if pkg == im.script {
			return ""
		}
		if !slices.Contains(im.spelled, pkg) {
			im.spelled = append(im.spelled, pkg)
		}
		return reserved + "Types" + strconv.Itoa(slices.Index(im.spelled, pkg))
	})
}

// header returns the imports of the rewritten file, and their symbols.
func (im *importer) header(cursor Cursor) (string, Library) {
	var header strings.Builder
	used := Library{}
	add := func(name, importPath string, symbols map[string]reflect.Value) {
		fmt.Fprintf(&header, "import %s %q;", name, importPath)
		used[importPath] = symbols
	}
	add(reserved, reserved, support(cursor))
	add(".", Prelude, im.lib[Prelude])
	for name, importPath := range im.names {
		if symbols := im.lib[importPath]; symbols != nil && name != "_" {
			add(name, importPath, symbols)
		}
	}
	for i, pkg := range im.spelled {
		name := reserved + "Types" + strconv.Itoa(i)
		add(name, name, im.mirror.symbols(pkg))
	}
	return header.String(), used
}
