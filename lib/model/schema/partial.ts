/** Some of a config's fields, at any depth. Null and undefined mean "not set". A list is given whole. */
export type SomeFields<Value> = Value extends readonly unknown[]
  ? readonly SomeFields<Value[number]>[]
  : Value extends object
    ? { readonly [Field in keyof Value]?: SomeFields<Value[Field]> | null | undefined }
    : Value;
