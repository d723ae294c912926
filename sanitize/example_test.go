package sanitize_test

import (
	"fmt"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func ExampleText() {
	fmt.Printf("%q\n", sanitize.Text("safe\x00\x1b\u200b\u202e\ue000 text\r\nnext"))
	fmt.Printf("%q\n", sanitize.Text("\x1b[31mred\x1b[0m"))
	// Output:
	// "safe text\nnext"
	// "red"
}

func ExampleMark() {
	fmt.Println(sanitize.Mark("admin\u200b"))
	fmt.Println(sanitize.Mark("hello\U000E0068\U000E0069"))
	// Output:
	// admin⟦U+200B⟧
	// hello⟦2 hidden⟧
}

func ExampleRestore() {
	edited := sanitize.Mark("co\u00adoperate") + " now"
	stored, err := sanitize.Restore(edited)
	fmt.Printf("%+q %v\n", stored, err)

	_, err = sanitize.Restore("hello⟦2 hidden⟧")
	fmt.Println(err != nil)
	// Output:
	// "co\u00adoperate now" <nil>
	// true
}

func ExampleFind() {
	for _, f := range sanitize.Find("invoice\u202efdp.exe\x00") {
		fmt.Printf("%d %+q %v\n", f.Offset, f.Text, f.Class)
	}
	// Output:
	// 7 "\u202e" bidi control
	// 17 "\x00" control
}

func ExampleAddsPayload() {
	const old = "Tea\U000E0068\U000E0069"
	fmt.Println(sanitize.AddsPayload(old, old+", and a soft hy\u00adphen"))
	fmt.Println(sanitize.AddsPayload(old, old+old))
	// Output:
	// false
	// true
}
