/** `T` as a server sends it. The real APIs leave out many fields that may be null, and `output_text` is the SDK's own. */
export type Sent<T> = T extends (infer Item)[]
  ? Sent<Item>[]
  : T extends object
    ? { [Key in keyof T as MayLack<T, Key> extends true ? Key : never]?: Sent<T[Key]> } & {
        [Key in keyof T as MayLack<T, Key> extends true ? never : Key]: Sent<T[Key]>;
      }
    : T;

type MayLack<T, Key extends keyof T> = Key extends "output_text" ? true : null extends T[Key] ? true : false;
